"""G = scale · AᵀA, with A of size (k - 1) × d, in a form that survives saturated predictions.

Softmax ignores a shift of the logits, so only the k - 1 differences from the top logit matter.
With D their Jacobian and s the square roots of the other classes' probabilities,

    G = Dᵀ (diag s² - s² s²ᵀ) D,   and   A = (I - s sᵀ / (1 + √p_top)) diag(s / max s) D.

No step subtracts from a probability near 1, and scale = max s² is the only number that underflows.
"""

import functools

import torch
from torch import Tensor

from advgeo.device import widened
from advgeo.outputs import check_finite_logits
from advgeo.subject import Network, gradients


class NoSecondDerivativeError(RuntimeError):
    """Av needs the derivative of the model's backward pass, which one of its layers lacks."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"The model's backward pass cannot be differentiated: {cause}")


class Factor:
    """One forward pass over a batch, and products with its A. Class-space vectors are float64."""

    def __init__(self, network: Network, x: Tensor) -> None:
        self._x = x.detach().requires_grad_()
        logits = network(self._x)
        check_finite_logits(logits.detach())
        order = logits.detach().argsort(dim=1, descending=True)
        ranked = logits.gather(1, order)
        self._differences = ranked[:, 1:] - ranked[:, :1]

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
        rows = torch.eye(self.rank, device="cpu").to(self._differences)
        return self._pull_back(rows.expand(len(self._x), -1, -1))

    def transposed_times(self, coefficients: Tensor) -> Tensor:
        """Aᵀc for (batch, m, k - 1) vectors c, as (batch, m, d): one backward pass each."""
        mixed = self.mix(coefficients)
        # Entries this small change nothing, and subnormal numbers make a CPU crawl.
        negligible = mixed.abs() < 1e-20
        return self._pull_back(mixed.masked_fill(negligible, 0).to(self._differences))

    def times(self, vectors: Tensor) -> Tensor:
        """Av for (batch, m, d) vectors v, as (batch, m, k - 1): about one forward pass each."""
        u, pulled = self._transposed
        try:
            pushed = torch.stack([_derivative(pulled, u, v) for v in vectors.unbind(1)], 1)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise NoSecondDerivativeError(error) from error
        # A branch with no second derivative can also drop out in silence, but then
        # uᵀ(Dv) is no longer (Dᵀu)ᵀv.
        terms = pulled.detach().flatten(1)[:, None] * vectors
        mismatch = ((u.detach()[:, None] * pushed).sum(2) - terms.sum(2)).abs()
        if (mismatch > 1e-2 * pushed.norm(dim=2) + 1e-4 * terms.abs().sum(2)).any():
            raise NoSecondDerivativeError("a branch of it is cut off from autograd")
        return self._unmix(widened(pushed))

    @property
    def flat(self) -> Tensor:
        """Which samples have no gradient at all."""
        return ~self._transposed[1].flatten(1).any(1)

    @functools.cached_property
    def _transposed(self) -> tuple[Tensor, Tensor]:
        """An arbitrary u, and Dᵀu. That is linear in u, so its derivative in u applies D."""
        arbitrary = torch.arange(self.rank, device="cpu").to(self._differences).cos()
        u = arbitrary.expand_as(self._differences).clone().requires_grad_()
        return u, gradients(self._differences, [self._x], u, create_graph=True)[0]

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


def _derivative(pulled: Tensor, u: Tensor, v: Tensor) -> Tensor:
    if not pulled.requires_grad:
        return torch.zeros_like(u)
    v = v.reshape(pulled.shape)
    return torch.autograd.grad(pulled, u, v, retain_graph=True, materialize_grads=True)[0]
