"""Where the book's sources and its published results are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "project"

PROJECT = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1]
RESULTS = PROJECT / "results"
