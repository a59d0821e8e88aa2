"""What projection minimises (DMAT supplement, Eq. 1): LPIPS(g(w), x) + ‖g(w) - x‖₁."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from advgeo.device import mixed_precision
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
        """The loss as an optimiser wants it: the targets' features are computed once, and the
        perceptual network runs in bfloat16 where the hardware has it."""

        def features(images: Tensor) -> list[Tensor]:
            with mixed_precision(images.device):
                return self.perceptual.features(images)

        wanted = features(targets)
        return lambda images: (
            self.perceptual.compare(features(images), wanted) + self.pixel_term(images, targets)
        )

    def pixel_term(self, images: Tensor, targets: Tensor) -> Tensor:
        return 2 * self.pixel_weight * (images - targets).abs().flatten(1).mean(1)
