"""Model files: a fitted advisor as plain, versioned data."""
