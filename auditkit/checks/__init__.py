"""The checks: options, needs and findings for each."""
