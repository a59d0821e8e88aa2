"""A faster twin of a model: batch norm folded, channels last, and bfloat16 where it pays."""

from collections.abc import Mapping

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_weights

from advgeo.borrowing import dtype_of
from advgeo.device import has_fast_bfloat16
from advgeo.shortcuts.dense import DenseConv, is_unpadded
from advgeo.shortcuts.folding import is_plain
from advgeo.shortcuts.stem import ThinConv, is_thin

WIDE_CHANNELS = 16  # narrower convolutions are no faster in bfloat16
# How far a twin's logits may stray, as a share of their length. TF32 on a GPU needs the 0.5%.
TOLERANCES = {None: 0.005, torch.bfloat16: 0.05}


def precisions(model: nn.Module, device: torch.device, exact: bool) -> list[torch.dtype | None]:
    """The twins worth trying, fastest first; None is the model's own precision."""
    convolutions = [part for part in model.modules() if is_plain(part, nn.Conv2d)]
    if not convolutions:
        return []
    mostly_wide = 2 * sum(c.in_channels >= WIDE_CHANNELS for c in convolutions) > len(convolutions)
    reducible = not exact and dtype_of(model) == torch.float32 and has_fast_bfloat16(device)
    return [torch.bfloat16, None] if mostly_wide and reducible else [None]


@torch.no_grad()
def twin_of(
    module: nn.Module, folds: Mapping[nn.Module, nn.BatchNorm2d], dtype: torch.dtype | None
) -> nn.Module:
    """New modules around the old tensors, except that each convolution gets its own weights.

    A twin in bfloat16 must run under autocast.
    """
    if module in folds.values():
        return nn.Identity()
    twin = object.__new__(type(module))
    vars(twin).update({name: _shallow(value) for name, value in vars(module).items()})
    for name, child in module._modules.items():
        twin._modules[name] = child if child is None else twin_of(child, folds, dtype)
    if not is_plain(twin, nn.Conv2d):
        return twin
    weight, bias = twin.weight, twin.bias
    if norm := folds.get(module):
        statistics: tuple = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        weight, bias = fuse_conv_bn_weights(weight, bias, *statistics)
    twin.weight = nn.Parameter(weight.to(dtype=dtype, memory_format=torch.channels_last), False)
    twin.bias = None if bias is None else nn.Parameter(bias.to(dtype), False)
    if is_thin(twin):
        return ThinConv(twin)
    return DenseConv(twin) if is_unpadded(twin) else twin


def _shallow(value: object) -> object:
    return value.copy() if isinstance(value, dict) else value
