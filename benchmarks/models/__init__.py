"""Programs as NumPy's users write them, each with `inputs` and `run`, and with a port to JAX beside it."""
