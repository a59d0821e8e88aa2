"""The smallest budget at which an attack breaks each sample."""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from advgeo.attacks.base import Attack
from advgeo.attacks.budgets import Relative, size
from advgeo.attacks.scene import Scene
from advgeo.checks import check_count
from advgeo.masking import warn_of_flat_gradients
from advgeo.subject import Subject


class Breaking(NamedTuple):
    eps: Tensor  # 0 if the clean image is misread, infinite if no budget tried was enough
    inputs: Tensor  # the image that fools the model at that budget, or else the clean one


def smallest_budget(
    attack: Attack,
    model: nn.Module,
    x: Tensor,
    y: Tensor,
    latents: Tensor | None = None,
    *,
    halvings: int = 8,
    batch_size: int | None = None,
) -> Breaking:
    """Bisect each sample's budget between 0 and `attack.eps`, to one part in 2**halvings.

    The answer is in the units of `attack.eps`, and the step size shrinks with the budget. It is
    an upper bound: a stronger attack may need less.
    """
    check_count("halvings", halvings, most=50)
    with attack.working_on(model):
        parts = [
            [found.to(x.device) for found in _bisect(attack, subject, scene, halvings)]
            for subject, scene in attack.scenes(model, x, y, latents, batch_size)
        ]
        eps, inputs, flat = (torch.cat(column) for column in zip(*parts, strict=True))
    warn_of_flat_gradients(flat)
    return Breaking(eps, inputs)


def _bisect(
    attack: Attack, subject: Subject, scene: Scene, halvings: int
) -> tuple[Tensor, Tensor, Tensor]:
    first = attack.run(subject, scene, stop_early=True)
    misread = scene.logits.argmax(1) != scene.y
    searched = first.fooled & ~misread
    rows = searched.nonzero()[:, 0]
    inputs = scene.x.index_put((rows,), first.inputs[rows])

    # Budgets are shares of the attack's own; `enough` always has an image to show for it.
    enough, part = torch.ones_like(scene.eps), scene[rows]
    for halving in range(1, halvings + 1 if len(rows) else 0):
        share = enough[rows] - 0.5**halving
        step_size = part.step_size * (share if attack.steps_in_budget_units else 1)
        smaller = replace(part, eps=part.eps * share, step_size=step_size)
        attempt = attack.run(subject, smaller, stop_early=True)
        enough[rows[attempt.fooled]] = share[attempt.fooled]
        inputs[rows[attempt.fooled]] = attempt.inputs[attempt.fooled]

    eps = enough * scene.eps
    if isinstance(attack.eps, Relative):
        eps = eps / size(scene.x, "l2")
    eps = torch.where(searched, eps, torch.where(misread, 0.0, torch.inf))
    return eps, inputs, first.flat & ~first.fooled
