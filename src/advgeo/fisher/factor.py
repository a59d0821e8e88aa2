"""G = scale · AᵀA, with A of size (k - 1) × d, in a form that survives saturated predictions.

Softmax ignores a shift of the logits, so only the k - 1 differences from the top logit matter.
With D their Jacobian and s the square roots of the other classes' probabilities,

    G = Dᵀ (diag s² - s² s²ᵀ) D,   and   A = (I - s sᵀ / (1 + √p_top)) diag(s / max s) D.

No step subtracts from a probability near 1, and scale = max s² is the only number that underflows.
"""

import torch
from torch import Tensor

from advgeo.device import widened
from advgeo.outputs import check_finite_logits
from advgeo.shortcuts import Network
from advgeo.subject import gradients


class NoSecondDerivativeError(RuntimeError):
    """Av needs the derivative of the model's backward pass, which one of its layers lacks."""


class Factor:
    """One forward pass over a batch, and products with its A. Class-space vectors are float64."""

    def __init__(self, network: Network, x: Tensor) -> None:
        self._x = x.detach().requires_grad_()
        logits = network(self._x)
        check_finite_logits(logits.detach())
        order = logits.detach().argsort(dim=1, descending=True)
        ranked = logits.gather(1, order)
        self._differences = ranked[:, 1:] - ranked[:, :1]
        self._transposed: tuple[Tensor, Tensor] | None = None

        log_p = widened(ranked.detach()).log_softmax(1)
        self.scale = log_p[:, 1].exp()
        self.rank = logits.shape[1] - 1
        self._weights = ((log_p[:, 1:] - log_p[:, 1:2]) / 2).exp()[:, None]
        roots = (log_p / 2).exp()[:, None]
        self._s = roots[..., 1:]
        self._damping = 1 + roots[..., :1]

    def mix(self, coefficients: Tensor) -> Tensor:
        """(batch, m, k - 1) combinations of A's rows, as combinations of D's rows."""
        return self._reflect(coefficients) * self._weights

    def gram(self, jacobian: Tensor) -> Tensor:
        """A Aᵀ, from all the rows of D."""
        return self._reflect(self._unmix(widened(jacobian @ jacobian.mT)).mT * self._weights)

    def jacobian(self) -> Tensor:
        """D, of shape (batch, k - 1, d): one backward pass a row."""
        rows = torch.eye(self.rank).to(self._differences)
        return self._pull_back(rows.expand(len(self._x), -1, -1))

    def transposed_times(self, coefficients: Tensor) -> Tensor:
        """Aᵀc for (batch, m, k - 1) vectors c, as (batch, m, d): one backward pass each."""
        mixed = self.mix(coefficients)
        # Entries this small change nothing, and subnormal numbers make a CPU crawl.
        negligible = mixed.abs() < 1e-20
        return self._pull_back(mixed.masked_fill(negligible, 0).to(self._differences))

    def times(self, vectors: Tensor) -> Tensor:
        """Av for (batch, m, d) vectors v, as (batch, m, k - 1): about one forward pass each."""
        if self._transposed is None:
            # Dᵀu is linear in u, so its derivative in u applies D.
            u = torch.zeros_like(self._differences, requires_grad=True)
            (pulled,) = gradients(self._differences, [self._x], u, create_graph=True)
            self._transposed = pulled, u
        pulled, u = self._transposed
        try:
            pushed = [
                torch.autograd.grad(pulled, u, v.reshape(pulled.shape), retain_graph=True)[0]
                for v in vectors.unbind(1)
            ]
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise NoSecondDerivativeError(
                f"The model's backward pass cannot be differentiated: {error}"
            ) from error
        return self._unmix(widened(torch.stack(pushed, 1)))

    def _unmix(self, products: Tensor) -> Tensor:
        return self._reflect(products * self._weights)

    def _reflect(self, rows: Tensor) -> Tensor:
        return rows - (rows @ self._s.mT) * self._s / self._damping

    def _pull_back(self, cotangents: Tensor) -> Tensor:
        pulled = self._x.new_empty(*cotangents.shape[:2], *self._x.shape[1:])
        for row, cotangent in enumerate(cotangents.unbind(1)):
            (pulled[:, row],) = gradients(
                self._differences, [self._x], cotangent, retain_graph=True
            )
        return pulled.flatten(2)
