"""Files and frames to one typed table."""
