"""Checks at the door. Each error says what arrived, what was expected and what to do."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

Limit = float | Sequence[float] | Tensor
Bounds = tuple[Limit, Limit] | None

MOST_COUNT, MOST_STEPS, MOST_RESTARTS = 10**8, 10**5, 1000
ROUNDING_NOISE = 1e-5  # as a share of the range between the bounds


def checked_inputs(x: Any, name: str = "x", first: int = 0) -> Tensor:
    """A batch of finite floats, outside any autograd graph and in at least single precision.

    `first` is the index of its first sample, for messages.
    """
    if not isinstance(x, Tensor):
        raise TypeError(f"{name} must be a torch.Tensor, not {type(x).__name__}.")
    if not x.is_floating_point():
        cure = "Convert 8-bit images with x.float() / 255."
        if name == "latents":
            cure = "The third part of a batch is read as latents: if it is an index, drop it."
        raise TypeError(f"{name} holds integers ({x.dtype}), which have no gradient. {cure}")
    if x.numel() == 0:
        raise ValueError(f"{name} is an empty batch, of shape {tuple(x.shape)}.")
    if x.ndim < 2:
        raise ValueError(
            f"{name} must be a batch, of shape (samples, ...), not {tuple(x.shape)}. "
            f"Pass a single sample as {name}[None]."
        )
    x = _ordinary(x).to(torch.promote_types(x.dtype, torch.float32))
    if not all(map(math.isfinite, torch.stack(x.aminmax()).tolist())):
        index = first + int((~x.flatten(1).isfinite().all(1)).nonzero()[0])
        raise ValueError(f"{name} holds NaN or infinity, first in sample {index}.")
    return x


def checked_labels(y: Any, count: int) -> Tensor:
    """One class index for each of `count` samples."""
    y = y if isinstance(y, Tensor) else torch.as_tensor(y, device="cpu")
    if y.is_floating_point() or y.shape != (count,):
        raise ValueError(
            f"Labels must be {count} integer class indices, one for each sample; got {y.dtype} "
            f"of shape {tuple(y.shape)}. Convert one-hot labels with y.argmax(1)."
        )
    return _ordinary(y).long()


def check_label_range(y: Tensor, classes: int) -> None:
    low, high = torch.stack(y.aminmax()).tolist()
    if low < 0 or high >= classes:
        raise ValueError(
            f"Label {low if low < 0 else high} is out of range: the model has {classes} outputs, "
            f"so labels must lie in 0..{classes - 1}."
        )


def checked_bounds(bounds: Bounds, x: Tensor) -> tuple[Tensor, Tensor]:
    """The bounds as two tensors that broadcast over `x`, which must lie between them."""
    if bounds is None:
        return x.new_tensor(-math.inf), x.new_tensor(math.inf)
    if len(bounds) != 2:
        raise ValueError(f"bounds must be None or a pair (low, high), not {bounds!r}.")
    low, high = (_per_channel(limit, x) for limit in bounds)
    if not (low < high).all():
        raise ValueError(f"bounds must be (low, high) with low below high, not {bounds!r}.")
    slack = ROUNDING_NOISE * (high - low).nan_to_num(posinf=1.0)
    other_axes = [axis for axis in range(x.ndim) if axis != 1]
    least, most = x.amin(other_axes, keepdim=True), x.amax(other_axes, keepdim=True)
    if ((least < low - slack) | (most > high + slack)).any():
        raise ValueError(
            f"x spans [{least.min():.4g}, {most.max():.4g}], outside bounds={bounds!r}. If it is "
            "normalised already, pass images in [0, 1] and move the normalisation into the model "
            "(advgeo.models.Classifier). Otherwise give the true range as bounds=(low, high), "
            "per channel if need be, or bounds=None for no limit."
        )
    return low, high


def check_drawn(images: Tensor, bounds: Bounds) -> None:
    """That a generator's images are within `bounds`."""
    try:
        checked_bounds(bounds, images)
    except ValueError:
        raise ValueError(
            f"The generator's images span [{images.min():.3g}, {images.max():.3g}], outside "
            f"bounds={bounds!r}. End it with a clamp; if it draws in [-1, 1], with "
            "((images + 1) / 2).clamp(0, 1)."
        ) from None


def check_count(name: str, value: Any, least: int = 1, most: float = MOST_COUNT) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}, not {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} may be at most {most:,}, not {value:,}.")


def check_seed(value: Any) -> None:
    check_count("seed", value, least=0, most=math.inf)


def check_number(name: str, value: Any, most: float = math.inf) -> None:
    """One finite number, from 0 to `most`."""
    check_amount(name, value)
    if not isinstance(value, numbers.Real) or float(value) > most:
        limit = f", at most {most:g}" * (most < math.inf)
        raise ValueError(f"{name} must be one number{limit}; got {value!r}.")


def check_amount(name: str, value: Any) -> None:
    """A number, or a sequence of them, that is finite and not negative."""
    if isinstance(value, bool | str) or value is None:
        raise TypeError(f"{name} must be a number, not {value!r}.")
    amounts = torch.as_tensor(value, device="cpu")
    if amounts.ndim > 1:
        raise ValueError(
            f"{name} must be a number or a flat list, not of shape {tuple(amounts.shape)}."
        )
    if not (amounts.isfinite() & (amounts >= 0)).all():
        raise ValueError(f"{name} must be finite and not negative; got {value!r}.")


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def _ordinary(tensor: Tensor) -> Tensor:
    # Autograd refuses tensors that were made in inference mode, but takes their copies.
    return tensor.clone() if tensor.is_inference() else tensor.detach()


def _per_channel(limit: Limit, x: Tensor) -> Tensor:
    values = torch.as_tensor(limit, dtype=x.dtype, device=x.device).clone()
    if values.numel() not in (1, x.shape[1]):
        raise ValueError(f"bounds has {values.numel()} values a side for {x.shape[1]} channels.")
    return values.reshape(1, -1, *[1] * (x.ndim - 2))
