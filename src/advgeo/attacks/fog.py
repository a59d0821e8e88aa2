"""Adversarial fog (Kang et al. 2019): a diamond-square height map, added as brightness."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgeo.attacks.budgets import spread
from advgeo.attacks.imagery import Overlay, extremes, image_size, stretched
from advgeo.attacks.scene import Scene
from advgeo.randomness import Draws


@dataclass(frozen=True)
class Fog(Overlay):
    """(x + eps · F) / (max x + eps) for a map F in [0, 1]; `eps` is in the units of x.

    F is normalised for each image, where Kang et al.'s code normalises over the batch; that
    about doubles its contrast. Even at eps = 0, each channel is stretched to peak at white.
    """

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        side = 1 << (max(image_size(scene)) - 1).bit_length()
        low, high = scene.bounds
        pixels, strength = scene.to_unit(scene.x), spread(scene.eps, scene.x) / (high - low)
        peak = (extremes(pixels)[1] + strength).clamp(min=1e-12)
        scene.state.update(dimmed=pixels / peak, strength=strength / peak)
        return draws.uniform(side * side - 1)

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        heights = diamond_square(variable)[:, None]
        fog = stretched(heights, *extremes(heights))
        height, width = scene.x.shape[2:]
        top, left = (fog.shape[2] - height) // 2, (fog.shape[3] - width) // 2
        fog = fog[..., top : top + height, left : left + width]
        return scene.from_unit(scene.state["dimmed"].addcmul(scene.state["strength"], fog))

    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        return variable.clamp(0, 1)


def diamond_square(variable: Tensor) -> Tensor:
    """A periodic M × M map from M² - 1 numbers in [0, 1], coarse levels first."""
    sides = [1 << level for level in range(variable.shape[1].bit_length() // 2)]
    levels = (2 * variable - 1).split([3 * side * side for side in sides], dim=1)
    corners = variable.new_zeros(len(variable), 1, 1)
    for side, bumps in zip(sides, levels, strict=True):
        a, b, c = (bumps.reshape(-1, 3, side, side) / side).unbind(1)
        across, down = corners + corners.roll(-1, 2), corners + corners.roll(-1, 1)
        centres = (across + across.roll(-1, 1)) / 4 + a
        # True diamond-square rolls by 1 here. The published attack rolls by 2, and so do we.
        right = (centres + centres.roll(2, 1) + across) / 4 + b
        below = (centres + centres.roll(2, 2) + down) / 4 + c
        quarters = torch.stack([corners, right, below, centres], 1)
        corners = torch.pixel_shuffle(quarters, 2)[:, 0]
    return corners
