"""The spectrum, the trace and the matrix-vector product, for a batch of any size."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel

from advgeo.borrowing import borrowed
from advgeo.checks import check_count, checked_inputs
from advgeo.device import full_precision, widened
from advgeo.fisher import solvers
from advgeo.fisher.factor import Factor, NoSecondDerivativeError
from advgeo.masking import warn_of_flat_gradients
from advgeo.subject import Subject


class Spectrum(NamedTuple):
    values: Tensor  # (batch, top), descending; may underflow to 0
    vectors: Tensor  # (batch, top, *x.shape[1:]), orthonormal, the largest entry positive


def spectrum(
    model: nn.Module, x: Tensor, top: int = 1, *, batch_size: int | None = None
) -> Spectrum:
    """The `top` eigenpairs of each sample's Fisher matrix; at most min(classes - 1, d) of them.

    They are exact up to 24 · top + 1 classes. Beyond that, Lanczos steps run until each pair's
    residual is a thousandth of its eigenvalue.
    """
    check_count("top", top)
    with borrowed(model):
        x = checked_inputs(x)
        values, vectors, flat = eigenpairs(Subject(model, x, batch_size), x, top)
    warn_of_flat_gradients(flat)
    return Spectrum(values, vectors)


def trace(model: nn.Module, x: Tensor, *, batch_size: int | None = None) -> Tensor:
    """tr G for each sample: the sum of all its eigenvalues, in classes - 1 backward passes."""

    def of_batch(factor: Factor, _: slice) -> tuple[Tensor, ...]:
        rows = (
            torch.eye(factor.rank, device="cpu").to(factor.scale).expand(len(factor.scale), -1, -1)
        )
        squares = (factor.transposed_times(row).square().sum((1, 2)) for row in rows.split(1, 1))
        total = torch.stack(list(squares)).sum(0)
        return factor.scale * widened(total), total == 0

    with borrowed(model):
        x = checked_inputs(x)
        subject = Subject(model, x, batch_size)
        traces, flat = _in_batches(of_batch, subject, x, passes=subject.classes)
    warn_of_flat_gradients(flat)
    return traces


def matvec(model: nn.Module, x: Tensor, v: Tensor, *, batch_size: int | None = None) -> Tensor:
    """Gv for each sample, with `v` shaped like `x`. The model must be twice differentiable."""

    def of_batch(factor: Factor, rows: slice) -> tuple[Tensor, ...]:
        direction = v[rows].to(subject.device, x.dtype).flatten(1)[:, None]
        product = factor.transposed_times(factor.times(direction))
        return factor.scale[:, None] * widened(product[:, 0]), factor.flat

    with borrowed(model), sdpa_kernel(SDPBackend.MATH):
        x, v = checked_inputs(x), checked_inputs(v, "v")
        if v.shape != x.shape:
            raise ValueError(f"v has shape {tuple(v.shape)}, but x has {tuple(x.shape)}.")
        subject = Subject(model, x, batch_size)
        products, flat = _in_batches(of_batch, subject, x, passes=3)
    warn_of_flat_gradients(flat)
    return products.view(x.shape)


def eigenpairs(subject: Subject, x: Tensor, top: int) -> tuple[Tensor, Tensor, Tensor]:
    """Values, vectors, and which samples have no gradient at all; for a borrowed model."""
    rank = min(subject.classes - 1, x[0].numel())
    if top > rank:
        raise ValueError(
            f"top={top} is beyond the Fisher matrix's rank, which is at most {rank} for "
            f"{subject.classes} classes and {x[0].numel()} inputs."
        )

    def solve(solver: Callable[[Factor, int], tuple[Tensor, Tensor]], rows: int) -> list[Tensor]:
        def of_batch(factor: Factor, _: slice) -> tuple[Tensor, ...]:
            values, vectors = solver(factor, top)
            return factor.scale[:, None] * values, _orthonormal(vectors), values[:, 0] == 0

        return _in_batches(of_batch, subject, x, passes=rows, kept_bytes=rows * x[0].nbytes)

    found = None
    if solvers.prefers_lanczos(subject.classes, top):
        # Fused attention has no second derivative. Nor have some custom layers, which are left
        # to the exact route.
        with suppress(NoSecondDerivativeError), sdpa_kernel(SDPBackend.MATH):
            found = solve(solvers.lanczos, solvers.PASSES_A_PAIR * top)
    values, vectors, flat = found or solve(solvers.exact, subject.classes - 1)
    return values, vectors.view(len(x), top, *x.shape[1:]), flat.bool()


def _in_batches(
    operation: Callable[[Factor, slice], tuple[Tensor, ...]],
    subject: Subject,
    x: Tensor,
    passes: int,
    kept_bytes: int = 0,
) -> list[Tensor]:
    network, size = subject.network(passes * len(x), exact=True), subject.batch_size(kept_bytes)
    results: list[Tensor] = []
    with full_precision():
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            parts = operation(Factor(network, x[rows].to(subject.device)), rows)
            results = results or [x.new_empty(len(x), *part.shape[1:]) for part in parts]
            for result, part in zip(results, parts, strict=True):
                result[rows] = part.to(x.dtype)
    return results


def _orthonormal(vectors: Tensor) -> Tensor:
    """Gram-Schmidt, completed by arbitrary directions where an eigenvalue is zero."""
    if vectors.shape[1] > 1:
        vectors = torch.linalg.qr(widened(vectors).mT).Q.mT
    peak = vectors.gather(2, vectors.abs().argmax(2, keepdim=True))
    vectors = (vectors / peak).nan_to_num(nan=1.0)
    return vectors / vectors.norm(dim=2, keepdim=True)
