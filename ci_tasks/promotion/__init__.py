"""plan → check → move → report: the stages of a promotion."""
