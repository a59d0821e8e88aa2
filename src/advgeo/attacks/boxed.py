"""Threat models whose variable lives in an L∞ box around zero."""

from abc import abstractmethod
from dataclasses import dataclass

from torch import Tensor

from advgeo.attacks.budgets import shrunk, size, spread
from advgeo.attacks.iterative import Iterative
from advgeo.attacks.scene import Scene
from advgeo.randomness import Draws


@dataclass(frozen=True)
class Boxed(Iterative):
    """A uniform start and clipped sign steps, with every entry of the variable within ±eps."""

    @abstractmethod
    def shape(self, scene: Scene) -> tuple[int, ...]:
        """The shape of one sample's variable."""

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        offsets = draws.uniform(*self.shape(scene), low=-1)
        return spread(scene.eps, offsets) * offsets

    def project(self, variable: Tensor, scene: Scene) -> Tensor:
        return shrunk(variable, scene.eps, "linf")

    def within_budget(self, variable: Tensor, scene: Scene) -> Tensor:
        return size(variable, "linf") <= scene.eps
