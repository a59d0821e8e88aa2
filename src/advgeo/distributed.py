"""One job in several processes, as `torchrun` starts them.

Nothing is shared outside `together()`, so a call from one rank of someone else's distributed job
does not wait for the others. Inside it, every process must make the same calls.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from advgeo.device import default_device, describe
from advgeo.randomness import seeded

PATIENCE = timedelta(hours=12)  # the others wait while one decodes a data set
_sharing = ContextVar("sharing", default=False)


def launched() -> int:
    """How many processes `torchrun` started; 1 without it."""
    return int(os.environ.get("WORLD_SIZE", 1))


@contextmanager
def together() -> Iterator[None]:
    """Share training, projection and evaluation among the processes that `torchrun` started.

    Batch sizes stay those of the whole job, and every process gets the whole result. Without
    `torchrun` it does nothing.
    """
    if launched() == 1:
        yield
        return
    if default_device().index is not None:
        raise ValueError(
            f"Every process would use {default_device()}. Name no device number under torchrun: "
            "choose GPUs with CUDA_VISIBLE_DEVICES."
        )
    ours = not dist.is_initialized()
    if ours:
        if default_device().type == "cuda":
            torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
        backend = dist.get_default_backend_for_device(default_device())
        dist.init_process_group(backend, timeout=PATIENCE)
    with sharing(True):
        yield
    if ours:
        dist.destroy_process_group()


@contextmanager
def sharing(shared: bool) -> Iterator[None]:
    """With False, each process works alone inside the block."""
    token = _sharing.set(shared)
    try:
        yield
    finally:
        _sharing.reset(token)


def size() -> int:
    return dist.get_world_size() if _sharing.get() else 1


def rank() -> int:
    return dist.get_rank() if _sharing.get() else 0


def is_first() -> bool:
    """Whether this is the process that writes files and reports progress."""
    return rank() == 0


def hardware() -> str:
    """The job's devices, in words."""
    return (f"{size()} × " if size() > 1 else "") + describe(default_device())


def own_rows(count: int) -> range:
    """This process's part of `count` rows, which may be empty. The parts are in rank order."""
    return range(count * rank() // size(), count * (rank() + 1) // size())


def own_stream(*seeds: int, device: torch.device) -> AbstractContextManager:
    """Random numbers that differ from the other processes'; with no others, those as they are."""
    return nullcontext() if size() == 1 else seeded(*seeds, rank(), device=device)


def joined(parts: list[Tensor]) -> Tensor:
    """Every process's CPU tensors, concatenated in rank order."""
    everyone: list[Any] = [parts] * size()
    if size() > 1:
        dist.all_gather_object(everyone, parts)
    return torch.cat([part for own in everyone for part in own])


def total(values: Tensor) -> Tensor:
    """The sum over the processes, in place."""
    if size() > 1:
        dist.all_reduce(values)
    return values


def agreed[T](decide: Callable[[], T]) -> T:
    """What `decide` gives in the first process. The others wait for it."""
    answer: list[Any] = [decide() if is_first() else None]
    if size() > 1:
        dist.broadcast_object_list(answer)
    return answer[0]


def align_buffers(module: nn.Module) -> None:
    """Give every process the first one's batch-norm statistics."""
    for buffer in module.buffers() if size() > 1 else ():
        dist.broadcast(buffer, 0)


def averaged[T](trained: nn.Module, forward: Callable[..., T]) -> Callable[..., T]:
    """`forward`, whose backward pass leaves `trained` with the mean of all processes' gradients.

    Distributed data parallel wraps the whole of `forward` and not the network, which an adversarial
    loss calls many times.
    """
    if size() == 1:
        return forward
    parallel = DistributedDataParallel(_Step(trained, forward))
    return lambda *arguments: parallel(*arguments)  # no module, so that no state dict gains it


class _Step(nn.Module):
    def __init__(self, trained: nn.Module, forward: Callable) -> None:
        super().__init__()
        self.trained, self.work = trained, forward

    def forward(self, *arguments: Any) -> Any:
        return self.work(*arguments)
