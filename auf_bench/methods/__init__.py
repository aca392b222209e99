"""What is chosen. A method fits on rows and decides a batch of contexts."""
