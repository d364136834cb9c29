"""ndx.fuse."""
