"""The planner, the executor, and what they assume of the system."""
