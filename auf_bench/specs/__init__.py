"""YAML files in, validated objects out."""
