"""Mechanisms, their fitting, column encoding and the forward pass through a graph."""
