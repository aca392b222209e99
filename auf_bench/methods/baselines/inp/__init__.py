"""`inp`: alter an action or watch it, by an exact recursion over discrete histories."""
