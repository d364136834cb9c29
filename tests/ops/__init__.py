"""The functions, beside NumPy, SciPy and references of higher precision."""
