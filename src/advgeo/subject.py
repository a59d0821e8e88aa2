"""The model under study: the one door through which attacks and `fisher` call it."""

import torch
from torch import Tensor, nn

from advgeo import shortcuts
from advgeo.borrowing import dtype_of
from advgeo.checks import check_count, checked_inputs
from advgeo.device import device_of
from advgeo.outputs import check_finite_logits, check_not_probabilities, logits_in
from advgeo.shortcuts import Network


class Subject:
    """A borrowed model, probed on the first samples of `x` for its classes and its memory use."""

    def __init__(self, model: nn.Module, x: Tensor, batch_size: int | None = None) -> None:
        if batch_size is not None:
            check_count("batch_size", batch_size)
        example = checked_inputs(x[:2] if isinstance(x, Tensor) and x.ndim > 1 else x)
        self.device = device_of(model, example.device)
        self._model = model
        self._dtype = dtype_of(model)
        self._example = example.to(self.device)
        self._asked_batch_size = batch_size
        self._weight_bytes = sum(parameter.nbytes for parameter in model.parameters())
        self._networks: dict[tuple[bool, bool], Network] = {}
        logits, self._sample_bytes = shortcuts.measured(self, self._example, model)
        self._differentiable = logits.requires_grad
        self._outputs = logits.detach()
        self.classes = logits.shape[1]

    def __call__(self, x: Tensor) -> Tensor:
        # A copy, because some models normalise their input in place.
        return logits_in(self._model(x.to(self._dtype, copy=True)), len(x))

    def batch_size(self, extra_bytes: int = 0) -> int:
        """How many samples go through at once, if each needs `extra_bytes` beside the model."""
        return self._asked_batch_size or shortcuts.batch_size(
            self._sample_bytes + extra_bytes, self._weight_bytes, self.device
        )

    @torch.no_grad()
    def logits(self, x: Tensor) -> Tensor:
        """The caller's own model in its own precision: the source of every verdict."""
        logits = torch.cat([self(part) for part in x.split(self.batch_size())])
        check_finite_logits(logits)
        return logits

    def network(self, passes: int, *, exact: bool) -> Network:
        """The fastest stand-in for `passes` single-sample gradients; `exact` keeps precision."""
        if not self._differentiable:
            raise no_gradient_error()
        copies = shortcuts.worth_copying(passes * self._sample_bytes, self._weight_bytes)
        if (copies, exact) not in self._networks:
            check_not_probabilities(self._outputs)
            self._networks[copies, exact] = shortcuts.stand_in(
                self._model, self, self._example, copies=copies, exact=exact
            )
        return self._networks[copies, exact]


def gradients(
    value: Tensor, inputs: list[Tensor], cotangent: Tensor | None = None, **options: bool
) -> tuple[Tensor, ...]:
    """`torch.autograd.grad`, with a plain error if `value` does not depend on the inputs."""
    if not value.requires_grad:
        raise no_gradient_error()
    found = torch.autograd.grad(value, inputs, cotangent, allow_unused=True, **options)
    if any(gradient is None for gradient in found):
        raise no_gradient_error()
    return found


def no_gradient_error() -> ValueError:
    return ValueError(
        "The model's output has no gradient with respect to its input, so a gradient attack would "
        "wrongly find it robust. Look for detach(), no_grad() or a round trip through NumPy or PIL "
        "in its forward pass, or attack a differentiable surrogate with evaluate(source=...)."
    )
