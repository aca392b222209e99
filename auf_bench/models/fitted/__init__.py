"""The mechanisms of a derived benchmark, as plain data."""
