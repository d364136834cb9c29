"""HTML views. Each module is imported at first use."""
