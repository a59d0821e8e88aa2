"""Every way in which a model is made faster, chosen from the model and the hardware.

None touches the caller's model, and none decides a verdict: they only supply gradients.
"""

import copy
import itertools
import warnings
from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor, nn

from advgeo.borrowing import dtype_of
from advgeo.device import has_fast_bfloat16
from advgeo.outputs import logits_in

Network = Callable[[Tensor], Tensor]

CACHE_BYTES = 16 * 2**20  # activations that stay in a CPU's last-level cache
GPU_BYTES = 2**30
COPY_BYTES = 64 * 2**20  # tracing takes about as long as computing this many activations
GPU_STEPS_A_LOOK = 4  # each look at the verdicts makes the GPU wait
DROP_ONE_IN = 50  # dropping copies the survivors, so it must save something
WIDE_CHANNELS = 16  # narrower convolutions are no faster in bfloat16


def measured(function: Network, example: Tensor, *owners: nn.Module) -> tuple[Tensor, int]:
    """`function(example)`, and the bytes a sample that it keeps for the backward pass."""
    weights = itertools.chain(*(owner.parameters() for owner in owners))
    excluded = {weight.data_ptr() for weight in weights}
    kept: dict[int, int] = {}

    def count(tensor: Tensor) -> Tensor:
        if tensor.layout == torch.strided and tensor.data_ptr() not in excluded:
            kept[tensor.data_ptr()] = tensor.nbytes
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        output = function(example.detach().requires_grad_())
    return output, (example.nbytes + sum(kept.values())) // len(example)


def batch_size(sample_bytes: int, weight_bytes: int, device: torch.device) -> int:
    """A batch that fits the cache, yet is large enough to repay loading the weights."""
    room = max(CACHE_BYTES, 4 * weight_bytes) if device.type == "cpu" else GPU_BYTES
    return min(max(room // sample_bytes, 2), 8192)


def time_to_drop(broken: Tensor, step: int) -> bool:
    """Whether to confirm and remove the samples marked `broken` now, or to let more gather."""
    if broken.device.type != "cpu" and step % GPU_STEPS_A_LOOK != 0:
        return False
    return int(broken.sum()) * DROP_ONE_IN > len(broken)


def worth_copying(activation_bytes: int, weight_bytes: int) -> bool:
    return activation_bytes > COPY_BYTES + 20 * weight_bytes


def stand_in(
    model: nn.Module, original: Network, example: Tensor, *, copies: bool, exact: bool
) -> Network:
    """The fastest network that computes what `original` does.

    Other people's models fail under tracing, copying or a new memory format in ways that cannot
    be listed, so each candidate is tried on `example` and dropped if it raises or disagrees.
    """
    if not any(isinstance(part, nn.Conv2d) for part in model.modules()):
        return original
    for prepare in (_folded_copy, copy.deepcopy) if copies else ():
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            twin = prepare(model).requires_grad_(False).to(memory_format=torch.channels_last)
            if _agrees(_channels_last(twin), original, example):
                if exact or not _gains_from_bfloat16(twin, example.device):
                    return _channels_last(twin)
                reduced = _bfloat16(twin, example.device)
                _logits_and_gradient(reduced, example)
                return reduced
    with suppress(RuntimeError):
        _channels_last(model)(example)
        return _channels_last(model)
    return original


def _channels_last(model: nn.Module) -> Network:
    """Convolutions follow their input's memory format, so this needs no change to the model."""
    dtype = dtype_of(model)

    def network(x: Tensor) -> Tensor:
        layout = torch.channels_last if x.ndim == 4 else torch.preserve_format
        copied = torch.empty_like(x, dtype=dtype, memory_format=layout).copy_(x)
        return logits_in(model(copied), len(x))

    return network


def _folded_copy(model: nn.Module) -> nn.Module:
    """A copy with each batch norm folded into the convolution before it."""
    from torch.fx.experimental.optimization import fuse  # slow to import

    if not any(isinstance(part, nn.BatchNorm2d) for part in model.modules()):
        return copy.deepcopy(model)
    return fuse(model)


def _agrees(candidate: Network, original: Network, example: Tensor) -> bool:
    # Gradients too: tracing loses hooks and custom backward passes without a word.
    ours, theirs = (_logits_and_gradient(network, example) for network in (candidate, original))
    tolerances = 1e-2, 1e-1  # TF32 on a GPU is this coarse; a lost layer is far coarser
    return all(
        (a - b).norm() <= tolerance * b.norm()
        for a, b, tolerance in zip(ours, theirs, tolerances, strict=True)
    )


def _logits_and_gradient(network: Network, example: Tensor) -> tuple[Tensor, Tensor]:
    x = example.detach().requires_grad_()
    logits = network(x)
    return logits.detach(), torch.autograd.grad(logits[:, 0].sum(), x)[0]


def _gains_from_bfloat16(model: nn.Module, device: torch.device) -> bool:
    convolutions = [part for part in model.modules() if isinstance(part, nn.Conv2d)]
    wide = sum(part.in_channels >= WIDE_CHANNELS for part in convolutions)
    mostly_wide = 2 * wide > len(convolutions)
    return mostly_wide and dtype_of(model) == torch.float32 and has_fast_bfloat16(device)


def _bfloat16(twin: nn.Module, device: torch.device) -> Network:
    network = _channels_last(twin)
    for part in twin.modules():
        if isinstance(part, nn.Conv2d | nn.Linear):
            part.bfloat16()  # once, where autocast would convert the weights at every step
    return torch.autocast(device.type, torch.bfloat16)(network)
