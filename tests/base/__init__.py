"""Dtypes, devices and the reading of arguments."""
