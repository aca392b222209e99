"""Learning the graph from the roles alone, and deciding while it is in doubt."""
