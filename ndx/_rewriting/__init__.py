"""What `fuse` and the derivatives share: the source of functions, syntax trees, and whose code to follow."""
