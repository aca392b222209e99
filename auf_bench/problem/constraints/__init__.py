"""Steps and constraints: what breaks them, and how a point is moved onto them."""
