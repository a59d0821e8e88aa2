"""A classifier of images in [0, 1]: a normalisation followed by a body."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Normalize(nn.Module):
    """(x - mean) / std, with one value of each in all or for each channel."""

    mean: Tensor
    std: Tensor

    def __init__(self, mean: float | Sequence[float], std: float | Sequence[float]) -> None:
        super().__init__()
        for name, values in ("mean", mean), ("std", std):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32).view(-1, 1, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.std

    def undo(self, x: Tensor) -> Tensor:
        """Back from normalised values to pixels."""
        return x * self.std + self.mean


class Classifier(nn.Module):
    """`body(normalize(x))`, so that attacks work on pixels and their budgets are in pixels."""

    def __init__(
        self,
        body: nn.Module,
        mean: float | Sequence[float] = 0.5,
        std: float | Sequence[float] = 0.5,
    ) -> None:
        super().__init__()
        self.normalize = Normalize(mean, std)
        self.body = body

    def forward(self, x: Tensor) -> Tensor:
        return self.body(self.normalize(x))
