"""What is particular to Deep Java Library: managers, `NDIndex` and `NDList`."""
