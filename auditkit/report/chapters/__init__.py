"""A chapter for each question that a reader has. Each is a function of the results, and has no blocks if nothing ran."""
