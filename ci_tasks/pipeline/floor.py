"""Moved to ci_tasks.coverage.tally."""

from ci_tasks.coverage.tally import conclude, gather

__all__ = ["conclude", "gather"]
