"""`grad` and its kin."""
