"""The source's structure, the manual and the demo."""
