"""Random programs, faults, limits and input that misbehaves, across all subjects."""
