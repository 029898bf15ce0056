"""The line from a spec to the written reports."""
