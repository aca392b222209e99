"""Experiment files in, validated specs out."""
