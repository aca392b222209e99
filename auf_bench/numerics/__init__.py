"""Kernels, ridge regression and bounded search. Arrays in, arrays out."""
