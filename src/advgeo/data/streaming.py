"""Data too large for memory: rows that are made as they are read."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

RESIDENT_BYTES = 2**30  # the most data that is kept whole, in memory or on a device


@dataclass(frozen=True)
class Streamed:
    """`make(source)`, computed only for the rows that are asked for.

    It can be the x of (x, y) or (x, y, w), for `train` and for `evaluate`.
    """

    make: Callable[[Tensor], Tensor]
    source: Tensor

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: slice | Tensor) -> Tensor:
        return self.make(self.source[rows.cpu() if isinstance(rows, Tensor) else rows])


Images = Tensor | Streamed


def made(make: Callable[[Tensor], Tensor], source: Tensor, side: int) -> Images:
    """RGB images from the rows of `source`: all now if they are few and small, or else streamed.

    Large images are always streamed, so that a trial on a few takes the path of the full run.
    """
    is_large = side > 128 or 4 * len(source) * 3 * side**2 > RESIDENT_BYTES
    return Streamed(make, source) if is_large else make(source)


def first(images: Images, count: int | None) -> Images:
    """The first `count` rows, or all; still streamed if they were."""
    if isinstance(images, Streamed):
        return Streamed(images.make, images.source[:count])
    return images[:count]


def resident(part: Tensor, device: torch.device) -> Tensor:
    """The tensor on `device` if it is small, or else where it is."""
    return part.to(device) if part.nbytes <= RESIDENT_BYTES else part


def pieces(count: int, side: int) -> list[slice]:
    """`count` RGB images in slices of 256 MB at most."""
    length = max(1, RESIDENT_BYTES // (48 * side**2))
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
