"""What Kang et al.'s unforeseen attacks share."""

from dataclasses import dataclass

import torch
from torch import Tensor

from advgeo.attacks.iterative import Iterative
from advgeo.attacks.scene import Scene

SMALLEST_SIDE = 8
LARGE_SIDE = 128  # from here up, kernels have the sizes that Kang et al. chose for 224 px


def image_size(scene: Scene) -> tuple[int, int]:
    """Height and width, once the scene is known to hold grey or RGB images with finite bounds."""
    shape = tuple(scene.x.shape)
    if len(shape) != 4 or shape[1] not in (1, 3) or min(shape[2:]) < SMALLEST_SIDE:
        raise ValueError(
            f"This attack needs images of shape (samples, 1 or 3, height, width), at least "
            f"{SMALLEST_SIDE} px a side; got {shape}."
        )
    if not all(limit.isfinite().all() for limit in scene.bounds):
        raise ValueError(
            "This attack needs finite bounds, to know which values are black and white."
        )
    return shape[2], shape[3]


@dataclass(frozen=True)
class Overlay(Iterative):
    """A pattern laid over the image. `eps` is its strength, and does not bound its variable.

    `step_size` is in the variable's units. By default all the steps together move an entry by
    0.447, as Kang et al.'s 200 steps of 0.002236 do.
    """

    steps: int = 200

    steps_in_budget_units = False

    def default_step_size(self, eps: Tensor) -> Tensor:
        return torch.full_like(eps, 200 * 0.002236 / self.steps)

    def within_budget(self, variable: Tensor, scene: Scene) -> Tensor:
        return torch.isclose(self.project(variable, scene), variable).flatten(1).all(1)


def stretched(pattern: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """The pattern with `low` moved to 0 and `high` to 1; all 0 if the two are equal."""
    return (pattern - low) / torch.where(high > low, high - low, 1)


def extremes(pattern: Tensor) -> tuple[Tensor, Tensor]:
    """Each image's own minimum and maximum."""
    return pattern.amin((-2, -1), keepdim=True), pattern.amax((-2, -1), keepdim=True)
