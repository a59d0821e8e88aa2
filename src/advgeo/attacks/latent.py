"""Attacks along a generator's manifold: x′ = g(w + λ) with ‖λ‖∞ ≤ eps (Lin et al., Eq. 3)."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from advgeo.attacks.boxed import Boxed
from advgeo.attacks.scene import Scene
from advgeo.borrowing import dtype_of
from advgeo.checks import check_drawn
from advgeo.randomness import Draws


@dataclass(frozen=True)
class _WithGenerator:
    generator: nn.Module


# The second base puts the generator first among the fields.
@dataclass(frozen=True)
class OMPGD(Boxed, _WithGenerator):
    """PGD on the latents, called as `attack(model, x, y, latents=w)` with x = generator(w).

    `generator` is any module from latents to images within `bounds`, on the model's device.
    `eps` and `step_size` are in the latents' own units.
    """

    def modules(self) -> tuple[nn.Module, ...]:
        return (self.generator,)

    def shape(self, scene: Scene) -> tuple[int, ...]:
        return _latents_of(scene).shape[1:]

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        variable = super().start(scene, draws)
        with torch.no_grad():
            self._check(self.render(variable[:2], scene[:2]), scene)
        return variable

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        latents = _latents_of(scene) + variable
        return self.generator(latents.to(dtype_of(self.generator))).to(scene.x.dtype)

    def _check(self, images: Tensor, scene: Scene) -> None:
        if images.shape[1:] != scene.x.shape[1:]:
            raise ValueError(
                f"The generator makes images of shape {tuple(images.shape[1:])}, but x has "
                f"{tuple(scene.x.shape[1:])}."
            )
        check_drawn(images, self.bounds)


@dataclass(frozen=True)
class OMFGSM(OMPGD):
    """One latent step from a uniform start: of 1.2 eps by default, as in the authors' code."""

    steps: int = field(default=1, init=False, repr=False)

    def default_step_size(self, eps: Tensor) -> Tensor:
        return 1.2 * eps


def _latents_of(scene: Scene) -> Tensor:
    if scene.latents is None:
        raise ValueError(
            "An on-manifold attack needs each image's latent: call it with latents=w, or give "
            "the data as (x, y, w)."
        )
    return scene.latents
