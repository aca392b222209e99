"""Experiments that are not a table of cells."""
