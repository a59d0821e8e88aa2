"""A user's folder of classes as a data set with three splits."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor

from advgeo.data.images import check_readable, read_images
from advgeo.data.listing import list_images
from advgeo.data.mixed10 import SPLITS, Split

FEWEST_IMAGES = 5  # of a class


@dataclass(frozen=True)
class OwnImages:
    """It is known by its classes and its files' contents, so the folder may move."""

    class_names: tuple[str, ...]
    checksum: str
    root: Path = field(compare=False)
    files: Mapping[Split, list[tuple[Path, int]]] = field(compare=False, repr=False)

    def __str__(self) -> str:
        return "folder's"

    def load(self, split: Split, size: int) -> tuple[Tensor, Tensor]:
        paths, labels = zip(*self.files[split], strict=True)
        return read_images(paths, size), torch.tensor(labels)


def own_images(folder: Path | str) -> OwnImages:
    """A tenth of each class for testing and a tenth for validation, chosen by each file's hash.

    Copies of one file in a class count once, so that none is both trained and tested on.
    """
    listing = list_images(folder)
    if len(names := listing.folders) < 2:
        raise ValueError(f"{folder} must hold a folder of images for each of two or more classes.")
    listing.mention_ignored()
    check_readable([listing.root / file for file in listing.images])
    by_class: dict[str, dict[str, Path]] = {name: {} for name in names}
    for file in listing.images:
        path = listing.root / file
        by_class[file.parts[0]].setdefault(hashlib.sha256(path.read_bytes()).hexdigest(), path)
    _check_one_class_each(by_class.values())
    if small := [name for name in names if len(by_class[name]) < FEWEST_IMAGES]:
        raise ValueError(f"These classes have under {FEWEST_IMAGES} different images: {small}.")

    rows: dict[Split, list[tuple[str, int]]] = {split: [] for split in SPLITS}
    for label, name in enumerate(names):
        own = [(digest, label) for digest in sorted(by_class[name])]
        held = max(1, len(own) // 10)
        rows["test"] += own[:held]
        rows["validation"] += own[held : 2 * held]
        rows["train"] += own[2 * held :]
    files = {
        split: [(by_class[names[label]][digest], label) for digest, label in sorted(rows[split])]
        for split in SPLITS
    }
    checksum = hashlib.sha256(repr(rows).encode()).hexdigest()
    return OwnImages(tuple(names), checksum, listing.root, files)


def _check_one_class_each(classes: Iterable[Mapping[str, Path]]) -> None:
    firsts: dict[str, Path] = {}
    twins = [
        f"{first} and {path}"
        for paths in classes
        for digest, path in paths.items()
        if (first := firsts.setdefault(digest, path)) != path
    ]
    if twins:
        raise ValueError("\n  ".join(["Each of these images is in two classes:", *twins]))
