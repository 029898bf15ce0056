"""What changed between two audits. It reads only their results."""
