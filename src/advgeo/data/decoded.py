"""Image files decoded once into the cache, and paged in from there as they are read."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

import torch
from filelock import FileLock
from torch import Tensor
from tqdm import tqdm

from advgeo.data.folders import cache_folder
from advgeo.data.images import read_images
from advgeo.data.streaming import pieces
from advgeo.files import atomic_path


def mapped_images(paths: Sequence[Path], size: int, squash: bool = False) -> Tensor:
    """What `read_images` gives, in a memory-mapped file that processes share. Do not change it."""
    stamps = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]
    name = hashlib.sha256(repr((size, squash, stamps)).encode()).hexdigest()[:16]
    file, shape = (
        cache_folder() / "decoded" / f"{name}.rgb",
        torch.Size([len(paths), 3, size, size]),
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists() or file.stat().st_size != shape.numel():
            with atomic_path(file) as scratch, scratch.open("wb") as stream:
                for rows in tqdm(pieces(len(paths), size), "decode", delay=2):
                    stream.write(read_images(paths[rows], size, squash).numpy().tobytes())
    return torch.from_file(str(file), True, shape.numel(), dtype=torch.uint8).view(shape)
