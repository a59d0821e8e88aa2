"""Reading image files as square RGB tensors of one size."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor


def read_images(paths: Sequence[Path | str], size: int) -> Tensor:
    """The central square of each file, resized: bytes of shape (files, 3, size, size)."""
    images = torch.empty(len(paths), 3, size, size, dtype=torch.uint8)
    rows = images.permute(0, 2, 3, 1).numpy()
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for row, picture in enumerate(pool.map(lambda path: _read(path, size), paths)):
            rows[row] = np.asarray(picture)
    return images


def _read(path: Path | str, size: int) -> Image.Image:
    try:
        with Image.open(path) as stored:
            picture = ImageOps.exif_transpose(stored)
    except OSError as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey to 8 bits instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return ImageOps.fit(picture.convert("RGB"), (size, size), Image.Resampling.BICUBIC)
