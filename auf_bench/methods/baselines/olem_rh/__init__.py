"""OLEM-Rh: a learnt order, and the form of the mechanisms along it."""
