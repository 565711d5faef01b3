"""The graph of a Python project: what each file says, what its names resolve to, and who loads whom."""
