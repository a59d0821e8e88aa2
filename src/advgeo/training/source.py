"""An epoch of checked batches on the device, from tensors, streamed rows or a loader."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from advgeo import distributed
from advgeo.checks import checked_inputs, checked_labels
from advgeo.data.batches import Batch, batches, is_in_memory
from advgeo.data.streaming import RESIDENT_BYTES, Streamed


class Share(NamedTuple):
    """This process's part of a batch."""

    parts: Batch
    counted: int  # how many of its samples count: none, if they only stand in for an empty part
    whole: int  # how many the batch has in all


class Source:
    def __init__(self, data: Any, batch_size: int, device: torch.device) -> None:
        self._device, self._batch_size = device, batch_size
        self._in_memory = is_in_memory(data)
        self._data: Any = next(batches(data)) if self._in_memory else data
        first = self._data[0] if self._in_memory else None
        self._is_resident = self._in_memory and not (
            isinstance(first, Streamed) or getattr(first, "nbytes", 0) > RESIDENT_BYTES
        )
        if self._is_resident:
            self._data = self._checked(self._data)
        if len(self) == 0:
            raise ValueError("The DataLoader is empty: there is nothing to train on.")

    def __len__(self) -> int:
        if not self._in_memory:
            return len(self._data)
        # A last batch of one sample joins the one before: batch norm cannot train on it.
        count = len(self._data[0])
        lone = count > self._batch_size > 1 and count % self._batch_size == 1
        return math.ceil(count / self._batch_size) - lone

    def epoch(self) -> Iterator[Share]:
        """The order is drawn in this call, so processes that are seeded alike agree on it."""
        if not self._in_memory:
            loaded = batches(self._data)
            every = itertools.chain([next(loaded)], loaded)
            checked = map(self._checked, every)
            return (self._share(batch, torch.arange(len(batch[0]))) for batch in checked)
        order = torch.randperm(len(self._data[0])).to(self._device if self._is_resident else "cpu")
        cuts = [self._batch_size * number for number in range(1, len(self))]
        return (self._share(self._data, rows) for rows in order.tensor_split(cuts))

    def _share(self, data: Batch, rows: Tensor) -> Share:
        own = distributed.own_rows(len(rows))
        chosen = rows[own.start : own.stop] if own else rows
        parts = [part[chosen] for part in data]
        is_checked = self._is_resident or not self._in_memory
        return Share(parts if is_checked else self._checked(parts), len(own), len(rows))

    def _checked(self, batch: Batch) -> Batch:
        x, y, *latents = batch
        parts = checked_inputs(x), checked_labels(y, len(x)), *latents
        if (lowest := int(parts[1].min())) < 0:  # cross-entropy would skip a label of -100
            raise ValueError(f"Label {lowest} is negative. Labels are class indices, from 0.")
        return [part.to(self._device) for part in parts]
