"""A chapter for each question that a reader has. Each is made from the results, and is empty if nothing ran."""
