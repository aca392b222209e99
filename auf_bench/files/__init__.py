"""YAML and tables in, validated objects out."""
