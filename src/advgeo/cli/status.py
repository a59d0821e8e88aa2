"""Exit codes."""

FAILED = 1  # a check or a gate
ERROR = 2
