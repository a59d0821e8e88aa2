"""Adversarial elastic warping (Kang et al. 2019): each pixel is read from a little way off."""

import functools
import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from advgeo.attacks.boxed import Boxed
from advgeo.attacks.imagery import image_size
from advgeo.attacks.scene import Scene


@dataclass(frozen=True)
class Elastic(Boxed):
    """A smoothed flow of at most `eps` pixels along each axis; outside the image is black.

    The smoothing's deviation is 3 px from 224 px up, and in proportion below. A zero flow gives
    the image back, where Lin et al.'s code shrinks it by half a pixel a side.
    """

    steps: int = 200

    def default_step_size(self, eps: Tensor) -> Tensor:
        return eps / math.sqrt(self.steps)

    def shape(self, scene: Scene) -> tuple[int, ...]:
        return 2, *image_size(scene)

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        height, width = variable.shape[2:]
        horizontal, vertical = smoothed(variable).unbind(1)
        columns = torch.linspace(-1, 1, width, dtype=variable.dtype, device=variable.device)
        rows = torch.linspace(-1, 1, height, dtype=variable.dtype, device=variable.device)
        grid = [columns + horizontal * (2 / width), rows[:, None] + vertical * (2 / height)]
        pixels = scene.to_unit(scene.x)
        return scene.from_unit(F.grid_sample(pixels, torch.stack(grid, -1), align_corners=True))


def smoothed(flow: Tensor) -> Tensor:
    """A unit-sum Gaussian blur with reflecting edges, as one matrix product an axis."""
    height, width = flow.shape[2:]
    sigma = 3 * min(height, width, 224) / 224
    down, across = (_blur(side, sigma, flow.dtype, flow.device) for side in (height, width))
    return down @ flow @ across.T


@functools.lru_cache(maxsize=8)
def _blur(side: int, sigma: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    radius = math.ceil(4 * sigma)
    offsets = torch.arange(-radius, radius + 1, dtype=dtype, device="cpu")
    weights = (-(offsets**2) / (2 * sigma**2)).exp()
    reflected = F.pad(torch.eye(side, dtype=dtype, device="cpu"), (radius, radius), mode="reflect")
    return (reflected.unfold(1, len(weights), 1) @ (weights / weights.sum())).T.to(device)
