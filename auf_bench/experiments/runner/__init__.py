"""Spec to cells, cells to workers, records to the store."""
