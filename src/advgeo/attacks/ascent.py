"""The one ascent loop: render, take the objective's gradient, step, project."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from advgeo.attacks.budgets import is_zero, spread
from advgeo.attacks.objectives import OBJECTIVES, Objective, log_odds
from advgeo.attacks.scene import Outcome, Scene, outranks
from advgeo.shortcuts import sizing
from advgeo.subject import Subject, gradients

if TYPE_CHECKING:
    from advgeo.attacks.iterative import Iterative


class Slope(NamedTuple):
    """What the model's stand-in says of an iterate."""

    gradient: Tensor  # of the objective, with respect to the variable
    value: Tensor
    fooled: Tensor


def ascend(
    threat: "Iterative",
    subject: Subject,
    scene: Scene,
    objective: Objective,
    run: int,
    stop_early: bool,
) -> Iterator[tuple[Tensor, Outcome]]:
    """One run. It yields judged candidates as it goes, each with its rows of `scene`."""
    network = subject.network(len(scene) * threat.steps, exact=False)
    variable = threat.project(threat.start(scene, scene.draws(run)), scene)
    sample = variable[:1].detach().requires_grad_()
    _, render_bytes = sizing.measured(
        lambda v: threat.render(v, scene[:1]), sample, *threat.modules()
    )
    batch_size = subject.batch_size(render_bytes)
    has_rivals = threat.keeps_best or len(threat.runs(subject.classes)) > 1

    def slope_of(variable: Tensor, scene: Scene) -> Slope:
        variable = variable.detach().requires_grad_()
        logits = network(threat.render(variable, scene))
        value = objective(logits, scene)
        (gradient,) = gradients(value.sum(), [variable])
        return Slope(gradient.nan_to_num(), value.detach(), logits.argmax(1) != scene.y)

    @torch.no_grad()
    def judged(variable: Tensor, scene: Scene) -> Outcome:
        if not threat.within_budget(variable, scene).all():
            raise RuntimeError(f"{type(threat).__name__} left its budget: check its project().")
        parts = map(threat.render, variable.split(batch_size), scene.split(batch_size))
        inputs = torch.cat(list(parts))
        if not (scene.wants_verdicts or has_rivals):
            return replace(Outcome.unattacked(scene), inputs=inputs, flat=scene.state["flat"])
        logits = subject.logits(inputs)
        score = OBJECTIVES.get(threat.objective, log_odds)(logits, scene)
        return Outcome(inputs, logits.argmax(1) != scene.y, score, scene.state["flat"])

    rows = torch.arange(len(scene), device=subject.device)
    best, best_value, suspect = variable, torch.full_like(scene.eps, -torch.inf), rows < 0
    for number in range(threat.steps):
        parts = map(slope_of, variable.split(batch_size), scene.split(batch_size))
        slope = Slope(*map(_joined, zip(*parts, strict=True)))
        if number == 0:
            scene.state["flat"] = is_zero(slope.gradient) & (scene.eps > 0)
        if stop_early or threat.keeps_best:
            better = outranks(slope.fooled, slope.value, suspect, best_value)
            best = torch.where(spread(better, best), variable, best)
            best_value = torch.where(better, slope.value, best_value)
            suspect = suspect | slope.fooled
        variable = threat.project(threat.step(variable, slope, scene, number), scene)

        if stop_early and sizing.time_to_drop(suspect, number):
            chosen = suspect.nonzero()[:, 0]
            attempt = judged(best[chosen], scene[chosen])
            yield rows[chosen], attempt
            left = (~suspect.index_put((chosen,), attempt.fooled)).nonzero()[:, 0]
            if len(left) == 0:
                return
            scene, rows, variable, best = scene[left], rows[left], variable[left], best[left]
            best_value, suspect = best_value[left], rows < 0

    yield rows, judged(variable, scene)
    chosen = (suspect | threat.keeps_best).nonzero()[:, 0]
    if len(chosen):
        yield rows[chosen], judged(best[chosen], scene[chosen])


def _joined(parts: tuple[Tensor, ...]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts)
