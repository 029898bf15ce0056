"""Any model to one `Model`."""
