"""What projection minimises (DMAT supplement, Eq. 1): LPIPS(g(w), x) + ‖g(w) - x‖₁."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from advgeo.manifold.perceptual import PerceptualDistance


class Objective(nn.Module):
    """The loss of each image against its target, both in [0, 1].

    The L1 term is a mean over pixel values on the paper's scale of [-1, 1], times `pixel_weight`.
    """

    pixel_weight: Tensor

    def __init__(self, perceptual: PerceptualDistance, pixel_weight: float = 1.0) -> None:
        super().__init__()
        self.perceptual = perceptual
        self.register_buffer("pixel_weight", torch.tensor(float(pixel_weight)))

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        return self.perceptual(images, targets) + self.pixel_term(images, targets)

    def towards(self, targets: Tensor) -> Callable[[Tensor], Tensor]:
        """The same loss, in its faster form for many steps towards one batch of targets."""
        perceptual = self.perceptual.towards(targets)
        return lambda images: perceptual(images) + self.pixel_term(images, targets)

    def pixel_term(self, images: Tensor, targets: Tensor) -> Tensor:
        return 2 * self.pixel_weight * (images - targets).abs().flatten(1).mean(1)
