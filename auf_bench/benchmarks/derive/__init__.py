"""A semi-synthetic benchmark from a real table."""
