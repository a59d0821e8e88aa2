"""Adversarial snow (Kang et al. 2019): seven layers of streaks, whose brightness is optimised."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from advgeo.attacks.budgets import spread
from advgeo.attacks.imagery import LARGE_SIDE, Overlay, image_size
from advgeo.attacks.scene import Scene
from advgeo.data.augmentation import grey
from advgeo.randomness import Draws

STRIDE = 4  # one flake a layer in each 4 × 4 cell
OFFSETS = ((0, 0), (0, 1), (0, 2), (0, 3), (1, 0), (2, 0), (3, 0))  # of each layer in its cell
DENSITY = 0.2  # the limit on the mean of each block of flakes
BLOCK = 8


@dataclass(frozen=True)
class Snow(Overlay):
    """Streaks of brightness `eps`, on a scale where white is 1, over a whitened image.

    The whitening does not depend on `eps`: at eps = 0, black becomes 1/8. Streaks are 13 px long
    at most, or 7 px in images under 128 px.
    """

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        height, width = image_size(scene)
        pixels = scene.to_unit(scene.x)
        glare = 1.5 * grey(pixels, (0.2126, 0.7152, 0.0722)) + 0.5
        streaks = streak_kernels(draws, large=min(height, width) >= LARGE_SIDE)
        placed = [
            F.pad(streaks[:, layer], (right, STRIDE - 1 - right, down, STRIDE - 1 - down))
            for layer, (down, right) in enumerate(OFFSETS)
        ]
        scene.state.update(
            whitened=0.75 * pixels + 0.25 * pixels.maximum(glare), stamps=torch.stack(placed, -1)
        )
        cells = math.ceil(height / STRIDE), math.ceil(width / STRIDE)
        return (-draws.uniform(len(OFFSETS), *cells) / DENSITY).exp()

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        stamps = scene.state["stamps"]
        side = stamps.shape[1]
        # Each cell's seven flakes make one patch, and fold adds the overlapping patches.
        patches = stamps.flatten(1, 2) @ variable.square().square().flatten(2)
        canvas = tuple(STRIDE * (cells - 1) + side for cells in variable.shape[2:])
        snow = F.fold(patches, canvas, side, stride=STRIDE)
        margin, (height, width) = (side - STRIDE) // 2, scene.x.shape[2:]
        snow = snow[..., margin : margin + height, margin : margin + width]
        return scene.from_unit(scene.state["whitened"].addcmul(spread(scene.eps, snow), snow))

    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        variable = variable.clamp(1e-9, 1)  # the gradient carries v³, and would die at 0
        rows, columns = variable.shape[2:]
        block = min(BLOCK, rows), min(BLOCK, columns)
        excess = F.avg_pool2d(variable, block, ceil_mode=True).clamp(min=DENSITY) / DENSITY
        return variable / F.interpolate(excess, scale_factor=BLOCK)[..., :rows, :columns]


def streak_kernels(draws: Draws, large: bool) -> Tensor:
    """(samples, 7, side, side) blurred line segments, which lean one way in each image."""
    layers, radius = len(OFFSETS), 6 if large else 3
    down, right = draws.integers(2, layers, 1, 1, low=2, high=radius).unbind(1)
    chance = draws.uniform(layers, 1, 1) * large
    thickness = 1 + 2 * (chance >= 0.6) + 2 * (chance >= 0.9)
    length = down.maximum(right)
    slant = down.minimum(right) / length

    offsets = torch.arange(-radius, radius + 1, device="cpu").to(down)
    rows, columns = offsets[:, None], offsets[None]
    along = torch.where(right >= down, columns, rows).abs()
    aside = torch.where(right >= down, rows, columns).abs()
    line = (1 + thickness * (1 + slant).sqrt() / 4 - (aside - slant * along).abs()).clamp(0, 1)
    line = line * ((along <= length) & (rows * columns >= 0))
    line = torch.where(draws.uniform(1, 1, 1) < 0.5, line.flip(-1), line)

    sigma = draws.uniform(layers, 1, 1, low=0.41, high=0.6)
    distance = (rows - columns).abs()
    blur = (-distance / (2 * sigma**2)).exp() * (distance <= 1)
    blur = blur / blur[..., 1:2, :].sum(-1, keepdim=True)
    return blur @ line @ blur
