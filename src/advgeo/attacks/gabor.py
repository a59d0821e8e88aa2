"""Adversarial Gabor noise (Kang et al. 2019): a band-passed texture, added as brightness."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from advgeo.attacks.ascent import Slope
from advgeo.attacks.budgets import spread
from advgeo.attacks.imagery import LARGE_SIDE, Overlay, extremes, image_size, stretched
from advgeo.attacks.scene import Scene
from advgeo.randomness import Draws

SEED_SHARE = 1 / 14
MOST_WAVES = 10


@dataclass(frozen=True)
class Gabor(Overlay):
    """x + eps · N for a nearly two-valued texture N in [0, 1]; `eps` is in the units of x.

    The kernel has 23 px a side, or 7 px with fewer cycles in images under 128 px. As in Kang et
    al.'s code, the sparse start is erased by the first step, which frees all the other entries.
    """

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        height, width = image_size(scene)
        kernel = gabor_kernel(draws, large=min(height, width) >= LARGE_SIDE)
        seeds = draws.uniform(1, height, width) < SEED_SHARE
        scene.state.update(kernel=kernel, seeds=seeds)
        return draws.uniform(1, height, width, low=-1) * seeds

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        noise = _filtered(variable, scene.state["kernel"])
        # The statistics are constants here, as published: the true gradient is almost always 0.
        mean = noise.detach().mean((2, 3), keepdim=True)
        deviation = (noise.detach() - mean).abs()
        gain = 1.001 / (0.001 + stretched(deviation, 0 * mean, extremes(deviation)[1]))
        flattened = gain * (noise - mean)
        texture = stretched(flattened, *extremes(flattened.detach()))
        return scene.clip(scene.x.addcmul(spread(scene.eps, texture), texture))

    def step(self, variable: Tensor, slope: Slope, scene: Scene, number: int) -> Tensor:
        return super().step(variable, slope, scene, number).masked_fill(scene.state["seeds"], 0)

    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        return variable.clamp(-1, 1)


def gabor_kernel(draws: Draws, large: bool) -> Tensor:
    """(samples, 1, side, side): a Gaussian window on up to ten evenly turned plane waves."""
    side, fewest_cycles, most_cycles = (23, 3.0, 5.75) if large else (7, 1.5, 2.5)
    waves = draws.integers(1, 1, 1, low=1, high=MOST_WAVES)
    sigma = draws.uniform(1, 1, 1, low=0.1, high=0.4)
    cycles = draws.uniform(1, 1, 1, low=fewest_cycles, high=most_cycles)
    wave = torch.arange(MOST_WAVES, device="cpu").to(waves)[:, None, None]
    angles = math.pi * (draws.uniform(1, 1, 1) + wave / waves)

    axis = torch.linspace(-0.5, 0.5, side, device="cpu").to(waves)
    p, q = axis[:, None], axis[None]
    ripples = (2 * math.pi * cycles * (p * angles.cos() + q * angles.sin())).cos()
    window = (-(p**2 + q**2) / (2 * (sigma + 0.001) ** 2)).exp()
    return window * (ripples * (wave < waves)).sum(1, keepdim=True)


def _filtered(field: Tensor, kernel: Tensor) -> Tensor:
    """Each field under its own point-symmetric kernel, with zero padding."""
    radius, (height, width) = kernel.shape[-1] // 2, field.shape[2:]
    padded = [16 * math.ceil((side + radius) / 16) for side in (height, width)]
    product = torch.fft.rfft2(field, padded) * torch.fft.rfft2(kernel, padded)
    return torch.fft.irfft2(product, padded)[..., radius : radius + height, radius : radius + width]
