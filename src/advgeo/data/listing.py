"""Finding the images in a user's folder."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

# Pillow cannot read HEIC. It is listed so that a phone's photos are refused, not left out.
SUFFIXES = {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jpe", ".jpeg", ".jpg"}
SUFFIXES |= {".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
SYSTEM_NAMES = {"__macosx", "@eadir", "thumbs.db", "desktop.ini"}
SPLIT_NAMES = {"train", "training", "val", "valid", "validation", "test", "testing"}


@dataclass(frozen=True)
class Listing:
    """Files in sorted order, as paths relative to `root`."""

    root: Path
    images: list[Path]
    ignored: list[Path]  # what is neither an image nor hidden

    @property
    def folders(self) -> list[str]:
        """The class folders that hold an image; none if the folder is flat."""
        return sorted({path.parts[0] for path in self.images if len(path.parts) > 1})

    def mention_ignored(self) -> None:
        if self.ignored:
            examples = ", ".join(repr(path.as_posix()) for path in self.ignored[:3])
            print(f"Files left out ({len(self.ignored)}), such as {examples}", file=sys.stderr)


def list_images(folder: Path | str) -> Listing:
    """A flat folder of images, or one with a folder for each class, which may nest further."""
    root = Path(folder).expanduser()
    if not root.is_dir():
        raise ValueError(f"{root} is not a folder.")
    files = []
    for parent, folders, names in os.walk(root, onerror=_unreadable, followlinks=True):
        here = Path(parent)
        folders[:] = [name for name in folders if _is_own(name) and not _loops(here / name)]
        files += [(here / name).relative_to(root) for name in names if _is_own(name)]
    images = sorted(path for path in files if path.suffix.lower() in SUFFIXES)
    listing = Listing(root, images, sorted(set(files) - set(images)))
    if not images:
        raise ValueError(f"{root} holds no images ({' '.join(sorted(SUFFIXES))}).")
    if listing.folders and (loose := [path for path in images if len(path.parts) == 1]):
        raise ValueError(
            f"{root} has folders of images, such as {listing.folders[0]!r}, and loose images too, "
            f"such as {loose[0].name!r}. Put every image in the folder of its class, or none."
        )
    if len(listing.folders) > 1 and {name.lower() for name in listing.folders} <= SPLIT_NAMES:
        raise ValueError(
            f"The folders in {root} ({', '.join(listing.folders)}) are splits, not classes. "
            "Name one of them."
        )
    return listing


def _is_own(name: str) -> bool:
    return not name.startswith(".") and name.lower() not in SYSTEM_NAMES


def _loops(folder: Path) -> bool:
    return any(folder.samefile(parent) for parent in folder.parents)


def _unreadable(error: OSError) -> None:
    raise ValueError(f"{error.filename} cannot be listed: {error.strerror}")
