"""The public functions, which compose the other packages."""
