"""Each variable's distribution given its parents."""
