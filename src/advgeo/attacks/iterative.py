"""A threat model is a variable and a way to render it as an image."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

from torch import Tensor

from advgeo.attacks.ascent import Slope, ascend
from advgeo.attacks.base import Attack, Pool
from advgeo.attacks.budgets import Budget, Relative, check_budget, per_sample, spread
from advgeo.attacks.objectives import OBJECTIVES, Objective
from advgeo.attacks.scene import Outcome, Scene
from advgeo.checks import MOST_RESTARTS, MOST_STEPS, check_choice, check_count
from advgeo.randomness import Draws
from advgeo.subject import Subject


def step_share(steps: int) -> float:
    """A step is a quarter of the budget, or more if the steps would not cross the ball."""
    return max(2.5 / steps, 0.25)


@dataclass(frozen=True)
class Iterative(Attack):
    """A threat model: subclasses give `start`, `render`, `project` and `within_budget`.

    A call returns the last iterate, and with `restarts` the best of the last iterates.
    `objective` is "ce" (cross-entropy) or "kl" (divergence from the clean prediction).
    """

    step_size: Budget | None = None
    steps: int = 50
    restarts: int = field(default=1, kw_only=True)
    objective: str = field(default="ce", kw_only=True)

    keeps_best: ClassVar[bool] = False  # return the best iterate, not the last
    takes_relative: ClassVar[bool] = False
    objectives: ClassVar[tuple[str, ...]] = tuple(OBJECTIVES)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.step_size is not None:
            check_budget("step_size", self.step_size)
        check_count("steps", self.steps, most=MOST_STEPS)
        check_count("restarts", self.restarts, most=MOST_RESTARTS)
        check_choice("objective", self.objective, self.objectives)
        if isinstance(self.eps, Relative) and not self.takes_relative:
            raise ValueError(f"{type(self).__name__} has no L2 budget in pixels to be Relative.")

    @abstractmethod
    def start(self, scene: Scene, draws: Draws) -> Tensor:
        """The first variable. Fixed ingredients go into `scene.state`, a row a sample."""

    @abstractmethod
    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        """The attacked images, differentiably."""

    @abstractmethod
    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        """A nearby variable that is within the budget."""

    @abstractmethod
    def within_budget(self, variable: Tensor, scene: Scene) -> Tensor:
        """Whether each sample keeps to its budget; checked before any verdict."""

    def step(self, variable: Tensor, slope: Slope, scene: Scene, number: int) -> Tensor:
        return variable.addcmul(spread(scene.step_size, variable), slope.gradient.sign())

    def default_step_size(self, eps: Tensor) -> Tensor:
        return eps * step_share(self.steps)

    def runs(self, classes: int) -> list[Objective]:
        """The objective of each run; the best result over the runs is kept."""
        return [OBJECTIVES[self.objective]] * self.restarts

    @property
    def reads_logits(self) -> bool:
        return self.objective != "ce"

    def step_sizes(self, eps: Tensor, pool: Pool) -> Tensor:
        if self.step_size is None:
            return self.default_step_size(eps)
        return per_sample(self.step_size, pool.x, pool.indices)

    def run(self, subject: Subject, scene: Scene, *, stop_early: bool) -> Outcome:
        outcome = Outcome.unattacked(scene)
        if stop_early:
            outcome.fooled.copy_(scene.logits.argmax(1) != scene.y)
        for run, objective in enumerate(self.runs(subject.classes)):
            rows = (~(outcome.fooled & stop_early)).nonzero()[:, 0]
            if len(rows) == 0:
                break
            for chosen, attempt in ascend(self, subject, scene[rows], objective, run, stop_early):
                outcome.improve(rows[chosen], attempt)
        return outcome
