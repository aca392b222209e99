"""What is true: sampling, scoring and the oracle."""
