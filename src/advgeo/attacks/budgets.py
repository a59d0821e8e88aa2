"""Budgets, and the per-sample geometry that spends them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

from advgeo.checks import check_amount

Amount = float | Sequence[float] | Tensor
Norm = Literal["linf", "l2"]


@dataclass(frozen=True)
class Relative:
    """An L2 budget as a share of each input's length: ‖δ‖₂ = ratio · ‖x‖₂ (Naddeo, Eq. 19)."""

    ratio: Amount

    def __post_init__(self) -> None:
        check_amount("A relative budget", self.ratio)


Budget = Amount | Relative


def check_budget(name: str, budget: Budget) -> None:
    if not isinstance(budget, Relative):
        check_amount(name, budget)


def budget_length(budget: Budget) -> int | None:
    """How many samples the budget is for, or None if it is one number for all."""
    amounts = torch.as_tensor(
        budget.ratio if isinstance(budget, Relative) else budget, device="cpu"
    )
    return len(amounts) if amounts.ndim else None


def per_sample(budget: Budget, x: Tensor, indices: Tensor) -> Tensor:
    """The absolute budget of each sample of `x`, whose places in the data set are `indices`."""
    if isinstance(budget, Relative):
        return per_sample(budget.ratio, x, indices) * size(x, "l2")
    amounts = torch.as_tensor(budget, dtype=x.dtype, device="cpu").detach()
    if amounts.ndim == 0:
        return x.new_full((len(x),), float(amounts))
    if int(indices[-1]) >= len(amounts):
        raise ValueError(f"The budget has {len(amounts)} values, but there are more samples.")
    return amounts[indices].to(x.device)


def spread(values: Tensor, like: Tensor) -> Tensor:
    """One value a sample, shaped to broadcast over `like`."""
    return values.view(-1, *[1] * (like.ndim - 1))


def size(delta: Tensor, norm: Norm) -> Tensor:
    flat = delta.flatten(1)
    return flat.abs().amax(1) if norm == "linf" else flat.norm(dim=1)


def is_zero(direction: Tensor) -> Tensor:
    return size(direction, "linf") == 0


def unit(direction: Tensor, norm: Norm) -> Tensor:
    """The direction at length 1, or zero where it is zero."""
    tiny = torch.finfo(direction.dtype).tiny
    # By the largest entry first, so that squaring neither underflows nor overflows.
    scaled = direction / spread(size(direction, "linf").clamp(min=tiny), direction)
    return scaled if norm == "linf" else scaled / spread(size(scaled, "l2").clamp(min=1), scaled)


def steepest(gradient: Tensor, norm: Norm) -> Tensor:
    """The unit step that raises a linear function most."""
    return gradient.sign() if norm == "linf" else unit(gradient, "l2")


def shrunk(delta: Tensor, eps: Tensor, norm: Norm) -> Tensor:
    """The nearest point of the ball of radius `eps`."""
    if norm == "linf":
        return delta.clamp(-spread(eps, delta), spread(eps, delta))
    lengths = size(delta, "l2")
    return delta * spread(torch.where(lengths > eps, eps / lengths, 1), delta)


def fits(point: Tensor, centre: Tensor, eps: Tensor, norm: Norm) -> Tensor:
    """Whether each point is within `eps` of its centre, but for the rounding of their sum."""
    rounding = 2 * torch.finfo(point.dtype).eps * size(point, norm)
    return size(point - centre, norm) <= eps * (1 + 1e-5) + rounding
