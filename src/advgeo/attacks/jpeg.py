"""Adversarial JPEG (Kang et al. 2019): a few of the image's DCT coefficients are changed."""

import functools
import math
from dataclasses import dataclass, field

import torch
from torch import Tensor
from torch.nn import functional as F

from advgeo.attacks.ascent import Slope
from advgeo.attacks.budgets import spread
from advgeo.attacks.imagery import image_size
from advgeo.attacks.iterative import Iterative
from advgeo.attacks.scene import Scene
from advgeo.data.augmentation import LUMA, grey
from advgeo.randomness import Draws

# The standard's quantisation steps at quality 50; rows are vertical frequencies.
LUMA_STEPS = (
    (16, 11, 10, 16, 24, 40, 51, 61),
    (12, 12, 14, 19, 26, 58, 60, 55),
    (14, 13, 16, 24, 40, 57, 69, 56),
    (14, 17, 22, 29, 51, 87, 80, 62),
    (18, 22, 37, 56, 68, 109, 103, 77),
    (24, 35, 55, 64, 81, 104, 113, 92),
    (49, 64, 78, 87, 103, 121, 120, 101),
    (72, 92, 95, 98, 112, 100, 103, 99),
)
CHROMA_STEPS = ((17, 18, 24, 47), (18, 21, 26, 66), (24, 26, 56, 99), (47, 66, 99, 99))  # then 99
MACROBLOCK = 16


@dataclass(frozen=True)
class JPEG(Iterative):
    """Frank-Wolfe steps in an L1 ball of `eps` half quantisation steps, as Lin et al. ran it.

    It has no step size. Nothing is rounded, but chroma is averaged over 2 × 2 pixels even at
    eps = 0. Images are padded to whole 16 px blocks, and cropped again.
    """

    step_size: None = field(default=None, init=False, repr=False)
    steps: int = field(default=200, kw_only=True)

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        height, width = image_size(scene)
        padding = (0, -width % MACROBLOCK, 0, -height % MACROBLOCK)
        pixels = F.pad(scene.to_unit(scene.x), padding, mode="replicate")
        luma = grey(pixels)
        scene.state["decoded"] = luma + _doubled(F.avg_pool2d(pixels - luma, 2))
        count = luma[0].numel() * (2 if pixels.shape[1] == 1 else 3) // 2
        lengths = -(-draws.uniform(count + 1)).log1p()
        signs = 2 * draws.integers(count, low=0, high=1) - 1
        return scene.eps[:, None] * signs * lengths[:, 1:] / lengths.sum(1, keepdim=True)

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        """The variable holds luma's 8 × 8 blocks row by row, then Cb's and Cr's."""
        decoded = scene.state["decoded"]
        channels, height, width = decoded.shape[1:]
        luma_waves, chroma_waves, to_rgb = _bases(variable.dtype, variable.device)
        change = _planes(variable[:, : height * width], luma_waves, height, width)
        if channels == 3:
            chroma = _planes(variable[:, height * width :], chroma_waves, height // 2, width // 2)
            change = change + _doubled(torch.einsum("rc,bchw->brhw", to_rgb, chroma))
        return scene.from_unit((decoded + change)[..., : scene.x.shape[2], : scene.x.shape[3]])

    def step(self, variable: Tensor, slope: Slope, scene: Scene, number: int) -> Tensor:
        """Move towards the corner that spends the budget on the steepest coefficients."""
        # At most eps coefficients have a capacity below 1, so 2 eps of them use up the budget.
        count = min(variable.shape[1], 2 * math.ceil(scene.eps.max()) + 1)
        steepest = slope.gradient.abs().topk(count).indices
        signs = slope.gradient.gather(1, steepest).sign()
        capacity = (2 - signs * variable.gather(1, steepest)).clamp(min=0)
        remaining = spread(scene.eps, capacity) - (capacity.cumsum(1) - capacity)
        spent = capacity.minimum(remaining.clamp(min=0))
        corner = torch.zeros_like(variable).scatter_(1, steepest, signs * spent)
        return variable.lerp(corner, 1 / (number + 1))

    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        return variable  # an average of points of the ball is in the ball

    def within_budget(self, variable: Tensor, scene: Scene) -> Tensor:
        return variable.abs().sum(1) <= scene.eps * (1 + 1e-4)


def _planes(coefficients: Tensor, waves: Tensor, height: int, width: int) -> Tensor:
    blocks = coefficients.reshape(len(coefficients), -1, height // 8, width // 8, 64) @ waves
    return blocks.unflatten(-1, (8, 8)).transpose(3, 4).reshape(len(blocks), -1, height, width)


def _doubled(planes: Tensor) -> Tensor:
    return F.interpolate(planes, scale_factor=2)


@functools.cache
def _bases(dtype: torch.dtype, device: torch.device) -> tuple[Tensor, ...]:
    """The 64 luma and 64 chroma waves at half a step each, and the map from (Cb, Cr) to RGB."""
    index = torch.arange(8, dtype=torch.float64, device="cpu")
    dct = F.normalize((math.pi * index[:, None] * (index + 0.5) / 8).cos(), dim=1)
    luma, chroma = (torch.tensor(steps, device="cpu") for steps in (LUMA_STEPS, CHROMA_STEPS))
    tables = luma, F.pad(chroma, (0, 4, 0, 4), value=99)
    waves = [steps.reshape(64, 1) * dct.kron(dct) / (2 * 255) for steps in tables]
    red, green, blue = LUMA
    to_rgb = [[0, 1.402], [-1.772 * blue / green, -1.402 * red / green], [1.772, 0]]
    bases = *waves, index.new_tensor(to_rgb)
    return tuple(basis.to(dtype).to(device) for basis in bases)
