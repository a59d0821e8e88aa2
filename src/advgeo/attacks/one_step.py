"""Attacks that choose one direction and go the whole budget along it."""

from abc import abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor

from advgeo.attacks.base import Attack
from advgeo.attacks.budgets import Norm, Relative, is_zero, spread, unit
from advgeo.attacks.objectives import log_odds
from advgeo.attacks.scene import Outcome, Scene
from advgeo.fisher.operations import eigenpairs
from advgeo.subject import Subject, gradients


@dataclass(frozen=True)
class OneStep(Attack):
    """x + eps · u for a unit direction u that does not depend on eps, then clipped to `bounds`."""

    @abstractmethod
    def direction(self, subject: Subject, scene: Scene) -> Tensor:
        """u, at any length, and zero where the gradient is."""

    @property
    def norm(self) -> Norm:
        return "l2"

    def point(self, subject: Subject, scene: Scene, direction: Tensor) -> Tensor:
        step = spread(scene.eps, direction), unit(direction, self.norm)
        return self.render(self.origin(scene).addcmul(*step), subject, scene)

    def origin(self, scene: Scene) -> Tensor:
        """Where the step starts."""
        return scene.x

    def render(self, variable: Tensor, subject: Subject, scene: Scene) -> Tensor:
        """The images where it ends."""
        return scene.clip(variable)

    def run(self, subject: Subject, scene: Scene, *, stop_early: bool) -> Outcome:
        direction = self.direction(subject, scene)
        inputs = self.point(subject, scene, direction)
        logits = subject.logits(inputs)
        flat = is_zero(direction)
        return Outcome(inputs, logits.argmax(1) != scene.y, log_odds(logits, scene), flat)


@dataclass(frozen=True)
class FGM(OneStep):
    """The loss gradient itself, at L2 length `eps`."""

    is_random = False

    def direction(self, subject: Subject, scene: Scene) -> Tensor:
        network = subject.network(len(scene), exact=True)
        parts: list[Tensor] = []
        for batch in scene.split(subject.batch_size()):
            x = batch.x.detach().requires_grad_()
            parts += gradients(log_odds(network(x), batch).sum(), [x])
        return torch.cat(parts).nan_to_num()


@dataclass(frozen=True)
class FGSM(FGM):
    """The sign of the loss gradient (Goodfellow et al.; Naddeo et al., Eq. 8).

    A plain `eps` is the usual L∞ budget. A `Relative` one sets the L2 length of the signs.
    """

    @property
    def norm(self) -> Norm:
        return "l2" if isinstance(self.eps, Relative) else "linf"

    def direction(self, subject: Subject, scene: Scene) -> Tensor:
        return super().direction(subject, scene).sign()


@dataclass(frozen=True)
class OSSA(OneStep):
    """The top eigenvector of the Fisher matrix, at L2 length `eps` (Naddeo et al., Eq. 18).

    Of its two signs, this takes the one with the larger loss on the attacked model.
    """

    is_random = False

    def direction(self, subject: Subject, scene: Scene) -> Tensor:
        _, vectors, flat = eigenpairs(subject, scene.x, top=1)
        return vectors[:, 0] * spread(~flat, scene.x)

    def point(self, subject: Subject, scene: Scene, direction: Tensor) -> Tensor:
        ahead = super().point(subject, scene, direction)
        behind = super().point(subject, scene, -direction)
        losses = [log_odds(subject.logits(inputs), scene) for inputs in (ahead, behind)]
        return torch.where(spread(losses[0] >= losses[1], ahead), ahead, behind)


@dataclass(frozen=True)
class Noise(OneStep):
    """Gaussian noise at L2 length `eps`: the control that any attack should beat."""

    def direction(self, subject: Subject, scene: Scene) -> Tensor:
        return scene.draws().normal(*scene.x.shape[1:])
