"""A user's table to a plan, with its diagnostics."""
