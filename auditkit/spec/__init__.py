"""YAML to a typed, validated spec."""
