"""Points in the plane, for pictures."""

import math

import torch
from torch import Tensor

from advgeo.randomness import seeded


def pinwheel(classes: int = 3, points: int = 100, seed: int = 0) -> tuple[Tensor, Tensor]:
    """`points` noisy points on each of `classes` curved arms, within about 2 of the origin."""
    y = torch.arange(classes).repeat_interleave(points)
    with seeded(seed):
        radius = 0.2 + 1.6 * torch.rand(len(y))
        angle = 2 * math.pi * y / classes + 0.9 * radius
        arms = radius[:, None] * torch.stack([angle.cos(), angle.sin()], 1)
        return arms + 0.2 * torch.randn(len(y), 2), y
