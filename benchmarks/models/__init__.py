"""Programs as NumPy's users write them, each with `inputs` and `run`, and with a port in NAME_jax.py."""
