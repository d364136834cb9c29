"""NDArray and its scalars: methods, habits and printing."""
