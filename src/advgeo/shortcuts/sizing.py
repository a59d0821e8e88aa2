"""How much work to do at once."""

import functools
import itertools
from collections.abc import Callable

import torch
from torch import Tensor, nn

CACHE_BYTES = 16 * 2**20  # activations that stay in a CPU's last-level cache
CALL_SAMPLES = 64  # with fewer, calling each small layer costs more than the cache saves
GPU_BYTES = 2**31
GPU_STEPS_A_LOOK = 4  # each look at the verdicts makes the GPU wait
DROP_ONE_IN = 20  # dropping copies the survivors, so it must save something


def measured(
    function: Callable[[Tensor], Tensor], sample: Tensor, *owners: nn.Module
) -> tuple[Tensor, int]:
    """`function(sample)`, and the bytes that it keeps for the backward pass, weights aside."""
    weights = itertools.chain(*(owner.parameters() for owner in owners))
    excluded = {weight.data_ptr() for weight in weights}
    kept: dict[int, int] = {}

    def count(tensor: Tensor) -> Tensor:
        # Floats with no gradient do not follow from the sample: a frozen layer's scaled weights.
        constant = tensor.is_floating_point() and not tensor.requires_grad
        if tensor.layout == torch.strided and not constant and tensor.data_ptr() not in excluded:
            kept[tensor.data_ptr()] = tensor.nbytes
        return tensor.detach()

    with torch.autograd.graph.saved_tensors_hooks(count, lambda tensor: tensor):
        output = function(sample)
    return output, sample.nbytes + sum(kept.values())


def batch_size(sample_bytes: int, weight_bytes: int, device: torch.device) -> int:
    """A batch that fits the cache, yet is large enough to repay its calls and its weights."""
    calls = min(CALL_SAMPLES * sample_bytes, 4 * CACHE_BYTES)
    room = max(CACHE_BYTES, 4 * weight_bytes, calls) if device.type == "cpu" else GPU_BYTES
    return min(max(room // sample_bytes, 2), 8192)


def worth_a_twin(activation_bytes: int, weight_bytes: int) -> bool:
    """Whether the work ahead repays rewriting the weights."""
    return activation_bytes > 2**22 + 4 * weight_bytes


def time_to_drop(broken: Tensor, step: int) -> bool:
    """Whether to confirm and remove the samples marked `broken` now, or to let more gather."""
    if broken.device.type != "cpu" and step % GPU_STEPS_A_LOOK != 0:
        return False
    return int(broken.sum()) * DROP_ONE_IN > len(broken)


@functools.cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each step's activations to the system, only to fault them in again.

    It keeps up to twice the largest block that it has seen freed, if that is under 32 MiB.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8, device="cpu")
