"""Losses on clean images. A loss is called as `loss(model, x, y)` or `loss(model, x, y, w)`."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.attacks import Attack
from advgeo.checks import check_number
from advgeo.outputs import logits_in

Loss = Callable[..., Tensor]


@dataclass(frozen=True)
class CrossEntropy:
    """The mean of -log p(y | x), Naddeo et al.'s Eq. 1.

    With `smoothing`, that share of the target is spread evenly over all the classes.
    """

    smoothing: float = 0.0

    def __call__(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        return F.cross_entropy(logits_in(model(x), len(x)), y, label_smoothing=self.smoothing)


@dataclass(frozen=True)
class EVS:
    """Eigenvalue suppression, Naddeo et al.'s Eq. 17: cross-entropy + mu Σ_i 1 / p_i.

    As in the authors' code, p is raised to `floor` inside the penalty, which keeps it finite.
    It flattens the model's confidence. Do not protect a deployed model with it: it does not stop
    an attacker who has the model.
    """

    mu: float
    floor: float = 1e-3

    def __post_init__(self) -> None:
        check_number("mu", self.mu)
        if not 0 < self.floor < 1:
            raise ValueError(f"floor must lie between 0 and 1, not {self.floor!r}.")

    def __call__(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        log_p = logits_in(model(x), len(x)).log_softmax(1)
        inverse_p = (-log_p.clamp(min=math.log(self.floor))).exp()
        return F.nll_loss(log_p, y) + self.mu * inverse_p.sum(1).mean()


@dataclass(frozen=True)
class TracePenalty:
    """Naddeo et al.'s Eq. 14, which EVS stands in for: cross-entropy + mu tr G.

    With J the logits' Jacobian and r random signs, v = √p r - p Σ √p r has the covariance
    diag p - p pᵀ. So ‖Jᵀv‖² estimates the trace without bias, from one backward pass.
    """

    mu: float

    def __post_init__(self) -> None:
        check_number("mu", self.mu)

    @torch.enable_grad()
    def __call__(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        x = x.detach().requires_grad_()
        logits = logits_in(model(x), len(x))
        log_p = logits.log_softmax(1)
        signed = (log_p / 2).exp() * (2 * torch.randint_like(log_p, 2) - 1)
        probe = signed - log_p.exp() * signed.sum(1, keepdim=True)
        (pulled,) = torch.autograd.grad(logits, x, probe, create_graph=True)
        return F.nll_loss(log_p, y) + self.mu * pulled.square().sum() / len(x)


def checked_loss(loss: Loss | None) -> Loss:
    """`loss`, or cross-entropy if there is none."""
    if isinstance(loss, Attack):
        raise TypeError(f"{type(loss).__name__} is an attack, not a loss. Pass AT(attack).")
    if isinstance(loss, nn.modules.loss._Loss):
        raise TypeError(
            f"A loss is called as loss(model, x, y), and {type(loss).__name__} takes logits. Pass "
            "lambda model, x, y: criterion(model(x), y)."
        )
    return loss or CrossEntropy()
