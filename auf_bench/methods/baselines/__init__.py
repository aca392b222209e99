"""The paper's four baselines, each with its own paper's rule."""
