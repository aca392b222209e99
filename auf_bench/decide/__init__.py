"""Search each option, then select for each row."""
