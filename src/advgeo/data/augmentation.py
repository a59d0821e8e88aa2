"""Augmentation of a whole batch at once, with separate random draws for each image."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

LUMA = (0.299, 0.587, 0.114)


@dataclass(frozen=True)
class Augmentation:
    """Turn, shift, scale, shear, jitter and mirror images in [0, 1].

    The defaults are those of Naddeo et al.'s code, which mirrors digits too. Each amount is
    drawn uniformly from ± its setting, from torch's global random state.
    """

    rotation: float = 10.0  # degrees
    tilt: float = 2.0  # degrees: a second rotation, and a shear
    shift: float = 0.02  # share of the side
    scale: float = 0.02
    jitter: float = 0.2  # brightness, contrast and saturation
    mirror: bool = True

    def __call__(self, x: Tensor) -> Tensor:
        draws = 2 * torch.rand(10, len(x), device=x.device, dtype=x.dtype) - 1
        return self._recolour(self._warp(x, draws[:7]), draws[7:])

    def _warp(self, x: Tensor, draws: Tensor) -> Tensor:
        turn, tilt, shear, zoom, right, down, coin = draws
        height, width = x.shape[-2:]
        angle = math.radians(self.rotation) * turn + math.radians(self.tilt) * tilt
        slant = torch.tan(math.radians(self.tilt) * shear)
        scale = 1 + self.scale * zoom
        cos, sin = angle.cos() / scale, angle.sin() / scale
        side = torch.where((coin < 0) & self.mirror, -1.0, 1.0)
        # Where each output pixel is read from, with both axes running from -1 to 1.
        across = [side * cos, (cos * slant - sin) * height / width, 2 * self.shift * right]
        along = [side * sin * width / height, sin * slant + cos, 2 * self.shift * down]
        maps = torch.stack(across + along, 1).view(-1, 2, 3)
        # One matrix product is several times faster than affine_grid on the whole batch.
        identity = torch.eye(2, 3, device=x.device, dtype=x.dtype)[None]
        pixels = F.affine_grid(identity, [1, 1, height, width], align_corners=False).view(-1, 2)
        grid = (maps @ F.pad(pixels, (0, 1), value=1.0).T).view(-1, 2, height, width)
        return F.grid_sample(x, grid.permute(0, 2, 3, 1), mode="nearest", align_corners=False)

    def _recolour(self, x: Tensor, draws: Tensor) -> Tensor:
        brightness, contrast, saturation = (1 + self.jitter * draws)[..., None, None, None]
        x = (x * brightness).clamp_(0, 1)
        x = torch.lerp(grey(x).mean((1, 2, 3), keepdim=True), x, contrast).clamp_(0, 1)
        return x if x.shape[1] == 1 else torch.lerp(grey(x), x, saturation).clamp_(0, 1)


def grey(x: Tensor, weights: tuple[float, float, float] = LUMA) -> Tensor:
    """The luma of grey or RGB images, with one channel."""
    if x.shape[1] == 1:
        return x
    return (x * x.new_tensor(weights).view(3, 1, 1)).sum(1, keepdim=True)
