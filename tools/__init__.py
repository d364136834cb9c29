"""Scripts that build and check ndx; none is installed."""
