"""The explainers on their own, for frames in Python. Results hold real rows' values, unlike those of an audit."""
