"""From a table as it was kept to rows that a method can learn from."""
