"""Photos that ship in scikit-image, which a published figure may show."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from advgeo.data.images import read_images

PHOTOS = ("chelsea.png", "motorcycle_left.png", "rocket.jpg", "coffee.png", "astronaut.png")


def skimage_photos(names: Sequence[str], size: int) -> Tensor:
    """Their central squares at `size` px, in [0, 1]."""
    from skimage.data import legacy_data_dir  # in the `book` extra; `data_dir` holds downloads

    return read_images([Path(legacy_data_dir) / name for name in names], size) / 255
