"""Other libraries' arrays: the gate and the bridge to NumPy, tensors, pointers and adapters."""
