"""Statistics, tables, figures and pages, from saved records alone."""
