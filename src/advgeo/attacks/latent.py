"""Attacks along a generator's manifold: x′ = g(w + s) for a short s (Lin et al., Eq. 3)."""

from dataclasses import dataclass, field, replace

import torch
from torch import Tensor, nn

from advgeo.attacks.boxed import Boxed
from advgeo.attacks.budgets import Relative
from advgeo.attacks.one_step import OSSA
from advgeo.attacks.scene import Scene
from advgeo.checks import Bounds, check_drawn
from advgeo.models.pullback import PullBack, drawn_by
from advgeo.randomness import Draws
from advgeo.subject import Subject

FGSM_STEP = 1.2  # as a share of the budget


@dataclass(frozen=True)
class _WithGenerator:
    generator: nn.Module

    def check_order(self) -> None:
        if not isinstance(self.generator, nn.Module):
            raise TypeError(
                f"{type(self).__name__} takes the generator first, as a torch.nn.Module, and then "
                f"eps. Its first argument was a {type(self.generator).__name__}."
            )

    def draw(self, latents: Tensor, scene: Scene) -> Tensor:
        return drawn_by(self.generator, latents).to(scene.x.dtype)

    @torch.no_grad()
    def check_generator(self, scene: Scene, bounds: Bounds) -> None:
        ends = [0, -1]  # one image dropped anywhere puts the last out of step
        images = self.draw(_latents_of(scene)[ends], scene)
        if images.shape[1:] != scene.x.shape[1:]:
            raise ValueError(
                f"The generator makes images of shape {tuple(images.shape[1:])}, but x has "
                f"{tuple(scene.x.shape[1:])}."
            )
        check_drawn(images, bounds)
        # Training may augment x. A verdict may not, but a projection's error is let through.
        x = scene.x[ends]
        if scene.wants_verdicts and (images - x).square().mean() > x.var(correction=0) / 2 + 1e-6:
            raise ValueError(
                "The latents do not draw these images, so the attack would score other ones. "
                "Check that both are in the same order, or pass x = generator(w)."
            )


# The second base puts the generator first among the fields.
@dataclass(frozen=True)
class OMPGD(Boxed, _WithGenerator):
    """PGD on the latents, called as `attack(model, x, y, latents=w)` with x = generator(w).

    `generator` is any module from latents to images within `bounds`, on the model's device.
    `eps` (L∞) and `step_size` are in the latents' own units.
    """

    def __post_init__(self) -> None:
        self.check_order()
        super().__post_init__()

    def modules(self) -> tuple[nn.Module, ...]:
        return (self.generator,)

    def shape(self, scene: Scene) -> tuple[int, ...]:
        return _latents_of(scene).shape[1:]

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        self.check_generator(scene, self.bounds)
        return super().start(scene, draws)

    def render(self, variable: Tensor, scene: Scene) -> Tensor:
        return self.draw(_latents_of(scene) + variable, scene)


@dataclass(frozen=True)
class OMFGSM(OMPGD):
    """One latent step from a uniform start: of 1.2 eps by default, as in the authors' code."""

    steps: int = field(default=1, init=False, repr=False)

    def default_step_size(self, eps: Tensor) -> Tensor:
        return FGSM_STEP * eps


@dataclass(frozen=True)
class OMOSSA(OSSA, _WithGenerator):
    """OSSA on the latents: the top eigenvector of JᵀGJ, the Fisher matrix pulled back through the
    generator's Jacobian. It is called as `OMPGD` is, but `eps` is an L2 length.

    A box of half-width η around d latent entries has its corners at a length of η √d.
    """

    def __post_init__(self) -> None:
        self.check_order()
        super().__post_init__()
        if isinstance(self.eps, Relative):
            raise ValueError("OMOSSA has no L2 budget in pixels to be Relative.")

    def modules(self) -> tuple[nn.Module, ...]:
        return (self.generator,)

    def direction(self, subject: Subject, scene: Scene) -> Tensor:
        self.check_generator(scene, self.bounds)
        latents = self.origin(scene)
        pulled_back = subject.around(PullBack(subject.model, self.generator), latents)
        return super().direction(pulled_back, replace(scene, x=latents))

    def origin(self, scene: Scene) -> Tensor:
        return _latents_of(scene).to(scene.x.dtype)

    @torch.no_grad()
    def render(self, variable: Tensor, subject: Subject, scene: Scene) -> Tensor:
        return torch.cat([self.draw(part, scene) for part in variable.split(subject.batch_size())])


def _latents_of(scene: Scene) -> Tensor:
    if scene.latents is None:
        raise ValueError(
            "An on-manifold attack needs each image's latent: call it with latents=w, or give "
            "the data as (x, y, w)."
        )
    return scene.latents
