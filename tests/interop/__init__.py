"""Other libraries' arrays and memory, and when NumPy answers."""
