"""Other libraries at work on ndx's arrays."""
