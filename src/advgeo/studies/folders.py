"""Where the book's sources, its published results and the cache are."""

import os
from pathlib import Path

from platformdirs import user_cache_path

_PACKAGE = Path(__file__).resolve().parents[1]
_IN_WHEEL = _PACKAGE / "project"

PROJECT = _IN_WHEEL if _IN_WHEEL.is_dir() else _PACKAGE.parents[1]
RESULTS = PROJECT / "results"


def cache_folder() -> Path:
    """The folder that `ADVGEO_CACHE` names, or else the user's cache folder."""
    return Path(os.environ.get("ADVGEO_CACHE") or user_cache_path("advgeo")).expanduser()
