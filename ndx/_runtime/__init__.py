"""Waiting, threads, the configuration and `explain`."""
