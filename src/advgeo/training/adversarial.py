"""Losses on attacked images, called as `loss(model, x, y)` or, on a manifold, with latents too.

Each attack runs with the model in eval mode and draws from torch's global random state, so give
it no seed. The loss itself is taken in the model's own mode, one forward pass for each view.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.attacks import Attack
from advgeo.attacks.iterative import Iterative
from advgeo.attacks.objectives import kl_divergence
from advgeo.checks import check_number
from advgeo.outputs import logits_in


@dataclass(frozen=True)
class AT:
    """Adversarial training: CE(f(x′), y). With a latent attack, this is Lin et al.'s OM-AT."""

    attack: Attack

    def __call__(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        return _mean_cross_entropy(model, _views([self.attack], model, x, y, latents), y)


@dataclass(frozen=True)
class DMAT:
    """Dual manifold adversarial training: ½ CE(f(x + δ), y) + ½ CE(f(g(w + s)), y)."""

    pixel: Attack
    latent: Attack

    def __call__(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        views = _views([self.pixel, self.latent], model, x, y, latents)
        return _mean_cross_entropy(model, views, y)


@dataclass(frozen=True)
class TRADES:
    """CE(f(x), y) + beta · KL(p(x) ‖ p(x + δ)), with the attack maximising that same KL.

    A `latent` attack adds beta · KL(p(x) ‖ p(g(w + s))): TRADES-DMAT, Lin et al.'s Eq. 4.
    """

    pixel: Iterative
    latent: Iterative | None = None
    beta: float = 6.0

    def __post_init__(self) -> None:
        check_number("beta", self.beta)
        if not isinstance(self.pixel, Iterative):
            raise TypeError(
                f"TRADES needs an attack with a random start, such as PGD, not "
                f"{type(self.pixel).__name__}: its divergence has no gradient at the clean image."
            )

    def __call__(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        attacks = [replace(a, objective="kl") for a in (self.pixel, self.latent) if a is not None]
        views = _views(attacks, model, x, y, latents)
        clean, *attacked = (logits_in(model(images), len(x)) for images in (x, *views))
        divergences = torch.stack([kl_divergence(clean, logits).mean() for logits in attacked])
        return F.cross_entropy(clean, y) + self.beta * divergences.sum()


def _views(
    attacks: Sequence[Attack], model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None
) -> list[Tensor]:
    # All attacks come first, so that none sees batch-norm statistics moved by another's view.
    return [attack.perturb(model, x, y, latents) for attack in attacks]


def _mean_cross_entropy(model: nn.Module, views: list[Tensor], y: Tensor) -> Tensor:
    losses = [F.cross_entropy(logits_in(model(view), len(y)), y) for view in views]
    return torch.stack(losses).mean()
