"""Finding the logits in whatever a model returns."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor


def logits_in(output: Any, samples: int) -> Tensor:
    """The (samples, classes) logits: the output itself, its `logits`, or its first item."""
    if isinstance(output, Mapping):
        if "logits" not in output and len(output) != 1:
            raise ValueError(
                f"The model returned a dict with the keys {list(output)}. Name the logits "
                "'logits', or wrap the model so that it returns them alone."
            )
        output = output["logits"] if "logits" in output else next(iter(output.values()))
    elif hasattr(output, "logits"):
        output = output.logits
    elif isinstance(output, tuple | list):
        output = output[0]
    if isinstance(output, Tensor) and output.ndim == 1 and samples == 1:
        output = output[None]  # the model calls squeeze(), and the batch has shrunk to one
    if not isinstance(output, Tensor) or output.ndim != 2 or output.shape[1] < 2:
        found = f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else type(output)
        raise ValueError(
            f"The model must return logits of shape (samples, classes), with two classes or "
            f"more; got {found}. For a single score z, return torch.cat([-z, z], 1) / 2."
        )
    return output.to(torch.promote_types(output.dtype, torch.float32))


def check_finite_logits(logits: Tensor) -> None:
    if not logits.isfinite().all():
        raise ValueError("The model returned NaN or infinite logits, so it has no prediction.")


def squashing_of(outputs: Tensor) -> str | None:
    """The name of the last operation, if it is one whose gradient vanishes for large logits."""
    last = outputs.grad_fn.name() if outputs.grad_fn else ""
    return next((name.lower() for name in ("Sigmoid", "Tanh") if last.startswith(name)), None)


def are_probabilities(outputs: Tensor) -> bool:
    """Whether every row is a distribution, to the precision of a softmax in bfloat16."""
    return bool(((outputs >= 0).all(1) & ((outputs.sum(1) - 1).abs() < 1e-2)).all())
