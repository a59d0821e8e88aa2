"""A classifier of latents."""

import torch
from torch import Tensor, nn

from advgeo.borrowing import dtype_of


class PullBack(nn.Module):
    """`model(generator(w))`. Its Fisher matrix is JᵀGJ, for the model's G and the generator's J."""

    def __init__(self, model: nn.Module, generator: nn.Module) -> None:
        super().__init__()
        self.generator, self.model = generator, model

    def forward(self, latents: Tensor) -> Tensor:
        return self.model(drawn_by(self.generator, latents).to(dtype_of(self.model)))


def drawn_by(generator: nn.Module, latents: Tensor) -> Tensor:
    """The images, in the generator's own precision: under autocast, bfloat16 would round away a
    step that is a hundredth of the latent."""
    with torch.autocast(latents.device.type, enabled=False):
        return generator(latents.to(dtype_of(generator)))
