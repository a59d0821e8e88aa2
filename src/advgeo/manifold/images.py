"""The images that a manifold is fitted to: square, RGB, as floats in [0, 1] or as bytes."""

from collections.abc import Callable

import torch
from torch import Tensor

from advgeo import distributed
from advgeo.checks import checked_inputs
from advgeo.data.images import as_floats
from advgeo.data.streaming import Images, resident
from advgeo.device import full_precision


def check_images(images: Tensor, size: int | None = None) -> None:
    side = size or images.shape[-1]
    if images.shape[1:] != (3, side, side) or len(images) == 0:
        raise ValueError(
            f"Expected images of shape (count, 3, {side}, {side}), got {tuple(images.shape)}. "
            "advgeo.data.images.read_images crops and resizes files."
        )
    if images.dtype != torch.uint8:
        low, high = checked_inputs(images, "images").aminmax()
        if low < 0 or high > 1:
            raise ValueError(
                f"Images must be bytes or lie in [0, 1], but these span [{low:.3g}, {high:.3g}]."
            )


def batch_size_for(image_size: int, device: torch.device) -> int:
    """As many images as stay in a CPU's cache, or as keep a GPU busy within a few gigabytes."""
    return max(1, (2**15 if device.type == "cpu" else 2**20) // image_size**2)


@torch.no_grad()
def in_batches(
    function: Callable[..., Tensor], *inputs: Images, image_size: int, device: torch.device
) -> Tensor:
    """`function` of each batch of `inputs` on `device`, joined on the CPU. Bytes become floats."""
    size = batch_size_for(image_size, device)
    batches = (
        [x[start : start + size] for x in inputs] for start in range(0, len(inputs[0]), size)
    )
    with full_precision():
        return torch.cat([function(*(as_floats(x.to(device)) for x in xs)).cpu() for xs in batches])


def part_of_batch(batch_size: int, multiple: int = 1) -> int:
    """How many images of each batch a process takes."""
    processes = distributed.size()
    if batch_size % (multiple * processes):
        raise ValueError(
            f"With {processes} processes, batch_size must be a multiple of {multiple * processes}, "
            f"not {batch_size}."
        )
    return batch_size // processes


class Sampler:
    """This process's part of random batches, on `device` and in [0, 1].

    Images of up to a gigabyte move to the device whole, and more stay where they are.
    """

    def __init__(self, images: Tensor, batch_size: int, device: torch.device) -> None:
        self.images, self.device = resident(images, device), device
        self.batch_size = part_of_batch(batch_size)

    def __call__(self) -> Tensor:
        rows = torch.randint(len(self.images), (self.batch_size,), device=self.images.device)
        return as_floats(self.images[rows].to(self.device))
