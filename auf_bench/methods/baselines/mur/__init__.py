"""`gmur` and `farmur`: steer the mean outcome over rounds onto the centre of the goal."""
