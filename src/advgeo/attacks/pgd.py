"""Projected gradient descent on the pixels (Madry et al.; Lin et al., Eq. 2)."""

from dataclasses import dataclass, field

import torch
from torch import Tensor

from advgeo.attacks.ascent import Slope
from advgeo.attacks.budgets import Norm, Relative, fits, shrunk, spread, steepest, unit
from advgeo.attacks.iterative import Iterative
from advgeo.attacks.scene import Scene
from advgeo.checks import check_choice
from advgeo.randomness import Draws


@dataclass(frozen=True)
class PGD(Iterative):
    """Steepest steps from a uniform start, within `eps` of x in the L∞ or the L2 norm.

    `eps` and `step_size` are in the units of x. `norm` is "linf" unless `eps` is `Relative`.
    """

    norm: Norm | None = field(default=None, kw_only=True)

    takes_relative = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.norm is not None:
            check_choice("norm", self.norm, ("linf", "l2"))
        if self.norm == "linf" and isinstance(self.eps, Relative):
            raise ValueError('A Relative budget is an L2 one, so norm cannot be "linf".')

    @property
    def ball(self) -> Norm:
        return self.norm or ("l2" if isinstance(self.eps, Relative) else "linf")

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        x, eps = scene.x, spread(scene.eps, scene.x)
        if self.ball == "linf":
            scene.state.update(lowest=scene.clip(x - eps), highest=scene.clip(x + eps))
        return x.addcmul(eps, self.first_offset(scene, draws))

    def first_offset(self, scene: Scene, draws: Draws) -> Tensor:
        """A uniform point of the unit ball."""
        shape = scene.x.shape[1:]
        if self.ball == "linf":
            return draws.uniform(*shape, low=-1)
        radius = draws.uniform() ** (1 / shape.numel())
        return spread(radius, scene.x) * unit(draws.normal(*shape), "l2")

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        return variable

    def step(self, variable: Tensor, slope: Slope, scene: Scene, number: int) -> Tensor:
        direction = steepest(slope.gradient, self.ball)
        return variable.addcmul(spread(scene.step_size, variable), direction)

    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        if self.ball == "linf":
            return torch.clamp(variable, scene.state["lowest"], scene.state["highest"])
        return scene.clip(scene.x + shrunk(variable - scene.x, scene.eps, "l2"))

    def within_budget(self, variable: Tensor, scene: Scene) -> Tensor:
        valid = (variable == scene.clip(variable)).flatten(1).all(1)
        return valid & fits(variable, scene.x, scene.eps, self.ball)
