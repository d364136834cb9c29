"""What comes from DJL: managers, NDIndex, NDList and names."""
