"""Fetching and preparing NHANES."""
