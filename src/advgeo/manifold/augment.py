"""Differentiable augmentation (Zhao et al. 2020): random colour and position.

The discriminator sees real and generated images only through it, so it cannot learn a small
training set by heart, and the generator has no reason to imitate the augmentation.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def augment(images: Tensor) -> Tensor:
    """Jitter the colours of images in [-1, 1] and shift them by up to an eighth of their size."""
    return shift(jitter_colours(images), images.shape[-1] // 8)


def shift_and_mirror(images: Tensor) -> Tensor:
    """Variations that are natural images still: for training encoders and classifiers."""
    return shift(mirror(images), images.shape[-1] // 8, fill="reflect")


def jitter_colours(images: Tensor) -> Tensor:
    """Add U(-0.5, 0.5); scale saturation by U(0, 2) and contrast by U(0.5, 1.5)."""
    brightness, saturation, contrast = images.new_empty(3, len(images), 1, 1, 1).uniform_()
    images = torch.lerp(images.mean(1, keepdim=True), images, 2 * saturation)
    images = torch.lerp(images.mean((1, 2, 3), keepdim=True), images, contrast + 0.5)
    return images + (brightness - 0.5)


def shift(images: Tensor, reach: int, fill: str = "constant") -> Tensor:
    """Move each square image by up to `reach` whole pixels each way; `fill` is a padding mode."""
    count, channels, size, _ = images.shape
    padded = F.pad(images, (reach,) * 4, mode=fill)
    offsets = torch.randint(2 * reach + 1, (2, count, 1), device=images.device)
    rows, columns = offsets + torch.arange(size, device=images.device)
    pixels = rows[:, :, None] * padded.shape[-1] + columns[:, None, :]
    moved = padded.flatten(2).gather(2, pixels.view(count, 1, -1).expand(-1, channels, -1))
    return moved.view(images.shape)


def mirror(images: Tensor) -> Tensor:
    """Flip each image left to right with probability one half."""
    flipped = torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5
    return torch.where(flipped, images.flip(3), images)
