"""Scopes, collectors and reports."""
