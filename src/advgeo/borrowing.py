"""Using someone else's module and handing it back as it came."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn


@contextmanager
def borrowed(*modules: nn.Module) -> Iterator[None]:
    """Eval mode and working gradients inside the block; each submodule's own mode after it.

    Nothing else needs restoring: gradients are taken with `torch.autograd.grad`, which writes no
    `.grad`, and every shortcut works on a copy.
    """
    for module in modules:
        if not isinstance(module, nn.Module):
            raise TypeError(
                f"Expected a torch.nn.Module, not a {type(module).__name__}. "
                "The order of arguments is model first, then data."
            )
    modes = [(part, part.training) for module in modules for part in module.modules()]
    try:
        for module in modules:
            module.eval()
        with torch.inference_mode(False), torch.enable_grad():
            yield
    finally:
        for module in modules:
            # train() first, for modules that override it; it sets one mode throughout.
            module.train(next(mode for part, mode in modes if part is module))
        for part, mode in modes:
            part.training = mode


def dtype_of(module: nn.Module) -> torch.dtype | None:
    """The floating-point type of a module's first tensor, if it has one."""
    tensors = itertools.chain(module.parameters(), module.buffers())
    return next((tensor.dtype for tensor in tensors if tensor.is_floating_point()), None)
