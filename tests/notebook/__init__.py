"""Views, magics and the tour."""
