"""What a plan would have gained on logged rows."""
