"""`qwz23`: the action under which the most sampled scenarios succeed."""
