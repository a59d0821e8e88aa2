"""Auto-PGD (Croce and Hein 2020, Algorithm 1): PGD with momentum that halves its own step."""

import functools
from dataclasses import dataclass, field

import torch
from torch import Tensor

from advgeo.attacks.ascent import Slope
from advgeo.attacks.budgets import spread, unit
from advgeo.attacks.objectives import OBJECTIVES, Objective, targeted_dlr
from advgeo.attacks.pgd import PGD
from advgeo.attacks.scene import Scene
from advgeo.checks import check_count
from advgeo.randomness import Draws

MOMENTUM = 0.25
RISING_SHARE = 0.75  # a step size is kept only if more of its steps than this gained


@dataclass(frozen=True)
class APGD(PGD):
    """The strong reference. A call returns the best point of all its runs.

    By default it runs once on cross-entropy and then once on the targeted DLR loss for each of
    the `targets` likeliest wrong classes, as AutoAttack does. `objective` may be "ce", "dlr" or
    "kl" to run that part alone.
    """

    step_size: None = field(default=None, init=False, repr=False)
    steps: int = field(default=100, kw_only=True)
    objective: str = field(default="ce+dlr", kw_only=True)
    targets: int = field(default=9, kw_only=True)

    keeps_best = True
    objectives = ("ce+dlr", "dlr", *OBJECTIVES)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("targets", self.targets)

    def runs(self, classes: int) -> list[Objective]:
        targeted = [targeted_dlr(rank) for rank in range(min(self.targets, classes - 1))]
        named = {name: [objective] for name, objective in OBJECTIVES.items()} | {"dlr": targeted}
        return [run for name in self.objective.split("+") for run in named[name]] * self.restarts

    def default_step_size(self, eps: Tensor) -> Tensor:
        return 2 * eps

    def first_offset(self, scene: Scene, draws: Draws) -> Tensor:
        return unit(super().first_offset(scene, draws), self.ball)

    def step(self, variable: Tensor, slope: Slope, scene: Scene, number: int) -> Tensor:
        state = scene.state
        self._remember(variable, slope, state, number)
        if period := _checkpoints(self.steps).get(number):
            stalled = ~state["halved"] & (state["peak_value"] <= state["checked_value"])
            halved = (state["rises"] <= RISING_SHARE * period) | stalled
            scene.step_size.copy_(torch.where(halved, scene.step_size / 2, scene.step_size))
            state.update(halved=halved, checked_value=state["peak_value"], rises=0 * state["rises"])
            restart = spread(halved, variable)
            variable = torch.where(restart, state["peak"], variable)
            slope = slope._replace(
                gradient=torch.where(restart, state["peak_gradient"], slope.gradient)
            )
        ahead = self.project(super().step(variable, slope, scene, number), scene)
        if number > 0:
            ahead = ahead.lerp(2 * variable - state["previous"], MOMENTUM)
        state["previous"] = variable
        return ahead

    @staticmethod
    def _remember(variable: Tensor, slope: Slope, state: dict[str, Tensor], number: int) -> None:
        """Track the highest point so far, and how often the objective has risen."""
        latest = {"peak": variable, "peak_gradient": slope.gradient, "peak_value": slope.value}
        if number == 0:
            state.update(latest, checked_value=slope.value, rises=torch.zeros_like(slope.value))
            state["halved"] = torch.ones_like(slope.fooled)
        else:
            state["rises"] = state["rises"] + (slope.value > state["last_value"])
            higher = slope.value > state["peak_value"]
            for name, new in latest.items():
                state[name] = torch.where(spread(higher, new), new, state[name])
        state["last_value"] = slope.value


@functools.cache
def _checkpoints(steps: int) -> dict[int, int]:
    """The steps at which the step size is reviewed, each with the length of its period."""
    period, shortest, shrink = (max(int(share * steps), 1) for share in (0.22, 0.06, 0.03))
    checkpoints, step = {}, period
    while step < steps:
        checkpoints[step] = period
        period = max(period - shrink, shortest)
        step += period
    return checkpoints
