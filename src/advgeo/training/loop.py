"""The one loop that trains every classifier."""

import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from tqdm import tqdm

from advgeo.checks import checked_inputs, checked_labels
from advgeo.data.batches import Batch, Data, batches, is_in_memory
from advgeo.device import default_device
from advgeo.randomness import seeded
from advgeo.shortcuts.sizing import keep_freed_memory
from advgeo.training.checkpoint import Checkpoint
from advgeo.training.identity import run_name
from advgeo.training.losses import Loss, checked_loss
from advgeo.training.recipe import Recipe


@dataclass(frozen=True)
class History:
    losses: list[float]  # the mean of each epoch
    seconds: float  # summed over every restart


def train(
    model: nn.Module,
    data: Data,
    recipe: Recipe,
    loss: Loss | None = None,
    *,
    augment: Callable[[Tensor], Tensor] | None = None,
    seed: int = 0,
    checkpoint: Path | str | None = None,
    device: torch.device | str | None = None,
    progress: bool = True,
) -> History:
    """Train `model` in place, on cross-entropy unless `loss` is given, and leave it in eval mode.

    Tensors move to the device whole and are shuffled; a DataLoader keeps its own order and batch
    size. With a `checkpoint` file, a killed run resumes after its last full epoch and ends where
    an uninterrupted one does, because each epoch is seeded from its number.
    """
    device = torch.device(device or default_device())
    loss = checked_loss(loss)
    source = _Source(data, recipe.batch_size, device)
    model.to(device).train()
    keep_freed_memory()
    optimizer = recipe.optimizer_for(model.parameters())
    run = run_name(model, data, recipe, loss, augment, f"seed {seed}") if checkpoint else ""
    saved = Checkpoint(checkpoint, run, {"model": model, "optimizer": optimizer})
    done = saved.restore() or {"losses": [], "seconds": 0.0}
    first, updates = len(done["losses"]), math.ceil(len(source) / recipe.accumulate)
    if first:
        print(f"Resuming {checkpoint} after epoch {first} of {recipe.epochs}.", file=sys.stderr)

    def update(group: list[Batch]) -> Tensor:
        optimizer.zero_grad()
        samples, total = sum(len(batch[0]) for batch in group), torch.zeros((), device=device)
        for x, *rest in group:
            value = loss(model, augment(x) if augment else x, *rest) * (len(x) / samples)
            value.backward()
            total += value.detach()
        if recipe.clip:
            nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
        optimizer.step()
        return total

    total = recipe.epochs * updates
    with tqdm(desc="train", total=total, initial=first * updates, disable=not progress) as bar:
        for epoch in range(first, recipe.epochs):
            started, values = time.perf_counter(), []
            with seeded(seed, epoch, device=device), torch.enable_grad():
                remaining = iter(source)
                for step in range(updates):
                    optimizer.param_groups[0]["lr"] = recipe.rate_at(epoch + step / updates)
                    values.append(update(list(itertools.islice(remaining, recipe.accumulate))))
                    bar.update()
            mean = float(torch.stack(values).mean())
            if not math.isfinite(mean):
                raise FloatingPointError(
                    f"The loss became {mean} in epoch {epoch + 1}. Lower the learning rate."
                )
            done["losses"].append(mean)
            done["seconds"] += time.perf_counter() - started
            saved.save(done)
            bar.set_postfix(loss=f"{mean:.4f}", refresh=False)
    optimizer.zero_grad()
    model.eval()
    return History(**done)


class _Source:
    """An epoch of batches on the device, from tensors or from a loader."""

    def __init__(self, data: Any, batch_size: int, device: torch.device) -> None:
        self._device, self._batch_size = device, batch_size
        self._in_memory = is_in_memory(data)
        self._data: Any = self._checked(next(batches(data))) if self._in_memory else data
        if len(self) == 0:
            raise ValueError("The DataLoader is empty: there is nothing to train on.")

    def __len__(self) -> int:
        if not self._in_memory:
            return len(self._data)
        # A last batch of one sample joins the one before: batch norm cannot train on it.
        count = len(self._data[0])
        lone = count > self._batch_size > 1 and count % self._batch_size == 1
        return math.ceil(count / self._batch_size) - lone

    def __iter__(self) -> Iterator[Batch]:
        if not self._in_memory:
            yield from map(self._checked, batches(self._data))
            return
        order = torch.randperm(len(self._data[0])).to(self._device)
        for rows in order.tensor_split([self._batch_size * i for i in range(1, len(self))]):
            yield [part[rows] for part in self._data]

    def _checked(self, batch: Batch) -> Batch:
        x, y, *latents = batch
        parts = checked_inputs(x), checked_labels(y, len(x)), *latents
        return [part.to(self._device) for part in parts]
