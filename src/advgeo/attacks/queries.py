"""An attacker who can only query: gradients by finite differences (Ilyas et al. 2018).

For u ~ N(0, I), the mean of u · (f(x + σu) - f(x - σu)) / 2σ tends to ∇f(x).
"""

from typing import Any

import torch
from torch import Tensor, nn

from advgeo.attacks.budgets import spread
from advgeo.checks import MOST_STEPS, check_count, check_number
from advgeo.outputs import logits_in


class QueriesOnly(nn.Module):
    """`model`, as seen by someone who gets its logits and nothing else.

    Any attack runs on it unchanged, but each gradient is estimated from `queries` nearby inputs,
    at a Gaussian deviation of `sigma` in the units of x. The model need not be differentiable.
    """

    def __init__(self, model: nn.Module, queries: int = 100, sigma: float = 0.01) -> None:
        super().__init__()
        check_count("queries", queries, least=2, most=MOST_STEPS)
        check_number("sigma", sigma)
        if sigma == 0:
            raise ValueError("sigma must be above 0, or every query gets the same answer.")
        self.model, self.queries, self.sigma = model, queries, sigma

    def forward(self, x: Tensor) -> Tensor:
        return _FiniteDifferences.apply(x, self)

    def answer(self, x: Tensor) -> Tensor:
        return logits_in(self.model(x), len(x))


class _FiniteDifferences(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, oracle: QueriesOnly) -> Tensor:
        ctx.save_for_backward(x)
        ctx.oracle = oracle
        return oracle.answer(x.detach().clone())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, weights: Tensor) -> tuple[Tensor, None]:
        x, oracle = ctx.saved_tensors[0].detach(), ctx.oracle
        pairs, total = oracle.queries // 2, torch.zeros_like(x)
        for _ in range(pairs):
            offset = oracle.sigma * torch.randn_like(x[:1])  # one for the whole batch
            change = oracle.answer(x + offset) - oracle.answer(x - offset)
            total.addcmul_(spread((change * weights).sum(1), x), offset)
        return total / (2 * pairs * oracle.sigma**2), None
