"""Sparse arrays."""
