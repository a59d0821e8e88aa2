"""Reading image files as a viewer shows them."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageOps
from torch import Tensor

MOST_PIXELS = 80_000_000
MOST_ELONGATION = 100  # scaling the short side of a longer strip up would fill the memory


def open_image(path: Path | str) -> Image.Image:
    """A file as 8-bit RGB: upright, and on white where it is transparent."""
    try:
        with Image.open(path) as stored:
            _check_size(*stored.size)
            picture = ImageOps.exif_transpose(stored)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} cannot be read as an image: {error}") from None
    if picture.mode == "F" or (picture.mode, stored.format) == ("I", "TIFF"):
        raise ValueError(f"{path} holds floats or signed integers. Save it with 8 or 16 bits.")
    if picture.mode.startswith("I"):  # Pillow clips 16-bit grey to 8 bits instead of scaling it.
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")


def _check_size(width: int, height: int) -> None:
    if width * height > MOST_PIXELS:
        raise ValueError(f"it has {width} × {height} pixels, and the limit is {MOST_PIXELS:,}.")
    if max(width, height) > MOST_ELONGATION * min(width, height):
        raise ValueError(f"it is over {MOST_ELONGATION} times as long as it is wide.")


def as_floats(images: Tensor) -> Tensor:
    return images / 255 if images.dtype == torch.uint8 else images


def as_bytes(images: Tensor) -> Tensor:
    return (255 * images).round().byte()


def central_square(picture: Image.Image, size: int, grey: bool = False) -> Tensor:
    """Bytes of shape (3, size, size), or (1, size, size) if `grey`."""
    fitted = ImageOps.fit(picture, (size, size), Image.Resampling.BICUBIC)
    pixels = np.array(fitted.convert("L") if grey else fitted)
    return torch.from_numpy(np.atleast_3d(pixels)).permute(2, 0, 1)


def read_with(prepare: Callable[[Image.Image], Tensor], paths: Sequence[Path | str]) -> Tensor:
    """`prepare` of each file, stacked."""
    first = prepare(open_image(paths[0]))
    images = first.new_empty(len(paths), *first.shape)
    images[0] = first
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        for row, image in enumerate(pool.map(lambda path: prepare(open_image(path)), paths[1:]), 1):
            images[row] = image
    return images


def read_images(paths: Sequence[Path | str], size: int, squash: bool = False) -> Tensor:
    """The central square of each file, or with `squash` all of it, resized: bytes of shape
    (files, 3, size, size)."""

    def prepare(picture: Image.Image) -> Tensor:
        return central_square(picture.resize((size, size)) if squash else picture, size)

    return read_with(prepare, paths)


def check_readable(
    paths: Sequence[Path], prepare: Callable[[Image.Image], Tensor] | None = None
) -> None:
    """Before any long work, name every file that cannot be read, or that `prepare` gives another
    shape than the first."""

    def shape_or_fault(path: Path) -> tuple[int, ...] | str:
        try:
            picture = open_image(path)
        except ValueError as error:
            return str(error)
        return tuple(prepare(picture).shape) if prepare else ()

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        found = list(pool.map(shape_or_fault, paths))
    if faults := [fault for fault in found if isinstance(fault, str)]:
        raise ValueError("\n  ".join(["Remove or convert these files:", *faults]))
    for path, shape in zip(paths, found, strict=True):
        if shape != found[0]:
            raise ValueError(
                f"The transform gives {paths[0]} the shape {found[0]}, but {path} {shape}. Resize "
                "and crop all images to one size."
            )
