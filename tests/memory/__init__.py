"""Scopes, budgets, reports, and how much memory work takes."""
