"""Compiles hot loops to register code. docs/architecture.md says how.

Only `graph` and `shell` are needed to rewrite a function. The rest is imported when a loop first gets hot.
"""
