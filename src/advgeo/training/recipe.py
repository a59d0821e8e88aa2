"""How a classifier is optimised."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import nn

from advgeo.checks import check_choice, check_count, check_number

CYCLIC_EPOCHS = 0, 1, 6, 12, 15, 20
CYCLIC_RATES = 0, 0.4, 0.04, 0.004, 0.0004, 0.0001


@dataclass(frozen=True)
class Recipe:
    """An optimiser and its schedule.

    `accumulate` batches make one update, as that many GPUs would. The `cosine` schedule falls
    from `learning_rate` towards 0 once an epoch, as in Naddeo et al.'s code. The `cyclic` one is
    Lin et al.'s Figure 2, stretched to `epochs` and scaled to peak at `learning_rate`. The
    `one-cycle` one is PyTorch's: up from a 25th of `learning_rate` for 30% of the run, then to 0.
    """

    epochs: int
    batch_size: int
    learning_rate: float
    schedule: Literal["constant", "cosine", "cyclic", "one-cycle"] = "cosine"
    optimizer: Literal["sgd", "adam"] = "sgd"
    momentum: float = 0.9
    weight_decay: float = 1e-4
    accumulate: int = 1
    clip: float | None = None  # the largest L2 norm of the gradient; 0, like None, sets no limit
    clip_entries: float | None = None  # the same for each of its entries
    nesterov: bool = False  # for SGD
    mixed_precision: bool = False  # bfloat16, where the hardware has it

    def __post_init__(self) -> None:
        for name in "epochs", "batch_size", "accumulate":
            check_count(name, getattr(self, name))
        for name in "learning_rate", "weight_decay":
            check_number(name, getattr(self, name))
        check_number("momentum", self.momentum, most=0.999)
        for name in "clip", "clip_entries":
            check_number(name, getattr(self, name) or 0)
        check_choice("schedule", self.schedule, ("constant", "cosine", "cyclic", "one-cycle"))
        check_choice("optimizer", self.optimizer, ("sgd", "adam"))

    def rate_at(self, epoch: float) -> float:
        """The learning rate after `epoch` epochs, which may be a fraction."""
        if self.schedule == "constant":
            return self.learning_rate
        if self.schedule == "cyclic":
            share = np.interp(20 * epoch / self.epochs, CYCLIC_EPOCHS, CYCLIC_RATES) / 0.4
            return self.learning_rate * float(share)
        if self.schedule == "one-cycle":
            done = epoch / self.epochs
            height = 1 - 0.96 * _fall(done / 0.3) if done < 0.3 else _fall((done - 0.3) / 0.7)
            return self.learning_rate * height
        return self.learning_rate * _fall(math.floor(epoch) / self.epochs)

    def optimizer_for(self, parameters: Iterable[nn.Parameter]) -> torch.optim.Optimizer:
        rate, decay = self.learning_rate, self.weight_decay
        if self.optimizer == "adam":
            return torch.optim.Adam(parameters, rate, (self.momentum, 0.999), weight_decay=decay)
        return torch.optim.SGD(parameters, rate, self.momentum, 0, decay, self.nesterov)


def _fall(done: float) -> float:
    return (1 + math.cos(math.pi * done)) / 2
