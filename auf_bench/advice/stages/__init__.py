"""Advice on a task with stages or rounds: each stage as a one-stage task, given all before it."""
