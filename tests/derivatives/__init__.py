"""Collectors, the tape, gradient rules, and grad and its kin."""
