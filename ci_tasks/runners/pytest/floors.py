"""Moved to coverage_settings."""

from ci_tasks.runners.pytest.coverage_settings import orders

__all__ = ["orders"]
