"""Configured commands and built-in checks: one mechanism for the light gate, the full gate and the lanes."""
