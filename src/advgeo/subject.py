"""The model under study: the one door through which attacks and `fisher` call it."""

import copy
import functools
from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor, nn

from advgeo.borrowing import borrowed, dtype_of
from advgeo.checks import check_count, checked_inputs
from advgeo.device import device_of
from advgeo.outputs import are_probabilities, check_finite_logits, logits_in, squashing_of
from advgeo.shortcuts import sizing, twin
from advgeo.shortcuts.folding import foldable

Network = Callable[[Tensor], Tensor]


class Subject:
    """A borrowed model, probed on the first sample of `x` for its classes and its memory use.

    Under `no_grad` it can only judge, and the model need not be differentiable.
    """

    def __init__(self, model: nn.Module, x: Tensor, batch_size: int | None = None) -> None:
        if batch_size is not None:
            check_count("batch_size", batch_size)
        sample = checked_inputs(x[:1] if isinstance(x, Tensor) and x.ndim > 1 else x)
        if any(parameter.is_inference() for parameter in model.parameters()):
            model = copy.deepcopy(model)  # built in inference mode, which autograd refuses
        self.device = device_of(model, sample.device)
        self.model = model
        self._dtype = dtype_of(model)
        self._asked_batch_size = batch_size
        self._weight_bytes = sum(parameter.nbytes for parameter in model.parameters())
        self._networks: dict[bool, Network] = {}
        self._first_samples = x[:8]
        self._sample = sample.to(self.device).requires_grad_(torch.is_grad_enabled())
        self._probe, self._sample_bytes = sizing.measured(self, self._sample, model)
        self.classes = self._probe.shape[1]
        sizing.keep_freed_memory()

    def __call__(self, x: Tensor) -> Tensor:
        return self._through(self.model, x)

    def around(self, model: nn.Module, x: Tensor) -> "Subject":
        """The subject of a model that contains this one, with the batch size that was asked for."""
        return Subject(model, x, self._asked_batch_size)

    def batch_size(self, extra_bytes: int = 0) -> int:
        """How many samples go through at once, if each needs `extra_bytes` beside the model."""
        return self._asked_batch_size or sizing.batch_size(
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
        if exact not in self._networks:
            self._check_attackable()
            if not sizing.worth_a_twin(passes * self._sample_bytes, self._weight_bytes):
                return self
            self._networks[exact] = self._fastest_twin(exact)
        return self._networks[exact]

    def _check_attackable(self) -> None:
        if not self._probe.requires_grad:
            raise no_gradient_error()
        if squashing := squashing_of(self._probe):
            raise ValueError(
                f"The model ends in a {squashing}, whose gradient vanishes where it is confident, "
                "so it would look robust. Remove that last step: it changes no prediction."
            )
        # One row of logits may look like probabilities by chance; several do not.
        if are_probabilities(self._probe.detach()) and are_probabilities(
            self.logits(self._first_samples.to(self._sample))
        ):
            raise ValueError(
                "The model returns probabilities: its outputs are not negative and sum to 1. "
                "Their gradients vanish where it is confident, so it would look robust. Remove "
                "the final softmax, or return the logarithm, so that it gives logits."
            )

    def _fastest_twin(self, exact: bool) -> Network:
        """Other people's models fail in a new memory format or precision in ways that cannot be
        listed, so each twin is tried on the probe, and dropped if it raises or disagrees."""
        for dtype in twin.precisions(self.model, self.device, exact):
            with suppress(Exception):
                module = twin.twin_of(self.model, foldable(self.model, self._probe), dtype)
                network: Network = functools.partial(self._through, module)
                if dtype is not None:
                    network = torch.autocast(self.device.type, dtype)(network)
                logits, kept = sizing.measured(network, self._sample, module)
                gradients(logits[:, 0].sum(), [self._sample])
                tolerance = twin.TOLERANCES[dtype]
                if (logits - self._probe).norm() <= tolerance * self._probe.norm():
                    self._sample_bytes = kept
                    return network
        return self

    def _through(self, module: nn.Module, x: Tensor) -> Tensor:
        # A copy, because some models normalise their input in place.
        return logits_in(module(x.to(self._dtype, copy=True)), len(x))


def logits_of(network: nn.Module, x: Tensor) -> Tensor:
    """The logits of a model that is not yet borrowed, on its device."""
    with borrowed(network), torch.no_grad():
        subject = Subject(network, x)
        return subject.logits(x.to(subject.device))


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
        "in its forward pass or any generator's, or attack a differentiable surrogate with "
        "evaluate(source=...)."
    )
