"""Where data sets and the cache live."""

import os
import shutil
import tempfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path, user_data_path


class MissingDataError(FileNotFoundError):
    """A data set is not on disk and could not be downloaded. The message says where to put it."""


def data_folder() -> Path:
    """The folder that `ADVGEO_DATA` names, or else the user's data folder."""
    return Path(os.environ.get("ADVGEO_DATA") or user_data_path("advgeo")).expanduser()


def cache_folder() -> Path:
    """The folder that `ADVGEO_CACHE` names, or else the user's cache folder."""
    return Path(os.environ.get("ADVGEO_CACHE") or user_cache_path("advgeo")).expanduser()


def unpacked(title: str, name: str, url: str, checksum: str) -> Path:
    """The folder `name` of the data folder. If it is not there, it comes whole from `url`."""
    root = data_folder() / name
    if not root.exists():
        with downloading(name):
            if not root.exists():
                _download(title, root, url, checksum)
    return root


def downloading(name: str) -> FileLock:
    """A lock that lets one process at a time fetch a data set. The data folder may be read-only."""
    return FileLock(cache_folder() / "unfinished" / f"{name}.lock")


def _download(title: str, root: Path, url: str, checksum: str) -> None:
    import pooch  # slow to import

    try:
        archive = pooch.retrieve(
            url, checksum, url.rpartition("/")[2], root.parent, progressbar=True
        )
    except (OSError, ValueError) as error:
        raise MissingDataError(
            f"{title} could not be downloaded. Fetch {url} and unpack it as {root}, or point "
            f"ADVGEO_DATA at a folder that holds {root.name}. The cause: {error}"
        ) from None
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch:
        shutil.unpack_archive(archive, scratch)
        (Path(scratch) / root.name).rename(root)
