"""Choosing the images that a figure shows by a rule, not by eye."""

import torch
from torch import Tensor


def first_of_each_class(labels: Tensor, count: int) -> Tensor:
    """The rows of the first `count` images of each class, as (classes, count)."""
    return torch.stack([(labels == label).nonzero()[:count, 0] for label in labels.unique()])
