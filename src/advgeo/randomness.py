"""Randomness that repeats, and that leaves the caller's random state alone."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor


@contextmanager
def seeded(*seeds: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed the CPU's and `device`'s generators inside the block, and restore them after it.

    Several numbers name one stream, as in `seeded(seed, epoch)`.
    """
    seed = int(np.random.SeedSequence([len(seeds), *seeds]).generate_state(1)[0])
    accelerators = [device] if device is not None and device.type != "cpu" else []
    kind = accelerators[0].type if accelerators else "cpu"
    with torch.random.fork_rng(accelerators, device_type=kind):
        torch.default_generator.manual_seed(seed)
        for accelerator in accelerators:
            state = torch.Generator(accelerator).manual_seed(seed).get_state()
            torch.get_device_module(accelerator).set_rng_state(state, accelerator)
        yield


def seed_from_global_state() -> int:
    """A seed drawn like any torch random number, so `torch.manual_seed` governs it."""
    return int(torch.randint(2**62, (), device="cpu"))


class Draws:
    """Random numbers for the samples of a data set, a row each.

    A sample's numbers depend on the seed and on its index alone, so an attack draws the same
    ones whatever the batch size or the device.
    """

    def __init__(self, seeds: tuple[int, ...], indices: Tensor, like: Tensor) -> None:
        self._streams = np.random.SeedSequence(seeds)
        self._first = int(indices[0])
        self._rows = indices - self._first
        self._span = int(self._rows[-1]) + 1
        self._like = like

    def uniform(self, *shape: int, low: float = 0.0, high: float = 1.0) -> Tensor:
        """(samples, *shape) numbers from [low, high)."""
        size = math.prod(shape)
        words = (size + 1) // 2  # a 64-bit word gives two float32 numbers
        stream = np.random.PCG64(self._streams.spawn(1)[0]).advance(self._first * words)
        block = np.random.Generator(stream).random((self._span, 2 * words), dtype=np.float32)
        numbers = torch.from_numpy(block).to(self._like)[:, :size]
        if len(self._rows) < self._span:
            numbers = numbers[self._rows]
        return numbers.reshape(len(numbers), *shape).mul_(high - low).add_(low)

    def integers(self, *shape: int, low: int, high: int) -> Tensor:
        """Whole numbers from low to high, both included, as floats."""
        return self.uniform(*shape, low=low, high=high + 1).floor().clamp(max=high)

    def normal(self, *shape: int) -> Tensor:
        """Standard normal numbers."""
        return math.sqrt(2) * self.uniform(*shape, low=-1 + 2**-23, high=1 - 2**-23).erfinv()
