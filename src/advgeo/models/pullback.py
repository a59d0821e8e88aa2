"""A classifier of latents."""

from torch import Tensor, nn

from advgeo.borrowing import dtype_of


class PullBack(nn.Module):
    """`model(generator(w))`. Its Fisher matrix is JᵀGJ, for the model's G and the generator's J."""

    def __init__(self, model: nn.Module, generator: nn.Module) -> None:
        super().__init__()
        self.generator, self.model = generator, model

    def forward(self, latents: Tensor) -> Tensor:
        images = self.generator(latents.to(dtype_of(self.generator)))
        return self.model(images.to(dtype_of(self.model)))
