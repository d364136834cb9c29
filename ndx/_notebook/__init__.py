"""HTML views and IPython's magics. Each module is imported at first use."""
