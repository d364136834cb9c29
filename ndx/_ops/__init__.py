"""The functions, a module to a subject. Each lists its public names in `__all__`."""
