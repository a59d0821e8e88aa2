"""Where data sets live."""

import os
from pathlib import Path

from platformdirs import user_data_path


class MissingDataError(FileNotFoundError):
    """A data set is not on disk and could not be downloaded. The message says where to put it."""


def data_folder() -> Path:
    """The folder that `ADVGEO_DATA` names, or else the user's data folder."""
    return Path(os.environ.get("ADVGEO_DATA") or user_data_path("advgeo")).expanduser()
