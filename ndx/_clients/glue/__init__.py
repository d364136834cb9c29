"""Each module here registers ndx with one library as it is imported, using the finished `ndx`."""
