"""Run a training step as a CUDA graph.

A step of a 32 px network is about a thousand kernels, each shorter than the time Python takes to
launch it. A graph records the launches once and replays them.
"""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor

from advgeo import distributed

WARM_UP_CALLS = 3


class Replayed:
    """`step`, from one tensor to one tensor, replayed on a lone GPU and simply called elsewhere.

    Every call takes exactly one step. `step` must get the same shape each time, change its state
    only in place and never read a tensor's value in Python. The next call overwrites the result.
    """

    def __init__(self, step: Callable[[Tensor], Tensor]) -> None:
        self.step = step
        self.calls = 0

    def __call__(self, batch: Tensor) -> Tensor:
        if not batch.is_cuda or distributed.size() > 1:
            return self.step(batch)
        self.calls += 1
        with torch.cuda.device(batch.device):
            if self.calls <= WARM_UP_CALLS:
                return self._warm_up(batch)
            if self.calls == WARM_UP_CALLS + 1:
                self._record(batch)
            self.batch.copy_(batch)
            self.graph.replay()
        return self.result

    def _warm_up(self, batch: Tensor) -> Tensor:
        """Let the optimiser and cuDNN allocate, on the side stream that will record."""
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            result = self.step(batch)
        torch.cuda.current_stream().wait_stream(self.stream)
        return result

    def _record(self, batch: Tensor) -> None:
        self.batch = batch.clone()
        self.graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(self.graph, stream=self.stream):
            self.result = self.step(self.batch)

    @cached_property
    def stream(self) -> torch.cuda.Stream:
        return torch.cuda.Stream()
