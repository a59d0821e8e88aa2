"""The one loop that trains every classifier."""

import itertools
import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from advgeo import distributed
from advgeo.data.batches import Data
from advgeo.device import default_device, mixed_precision
from advgeo.randomness import seeded
from advgeo.shortcuts.sizing import keep_freed_memory
from advgeo.training.checkpoint import Checkpoint
from advgeo.training.identity import run_name
from advgeo.training.losses import Loss, checked_loss
from advgeo.training.recipe import Recipe
from advgeo.training.source import Share, Source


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

    Tensors are shuffled, and up to a gigabyte move to the device whole; a DataLoader keeps its own
    order and batch size. With a `checkpoint` file, a killed run resumes after its last full epoch
    and ends where an uninterrupted one does, because each epoch is seeded from its number.
    """
    device = torch.device(device or default_device())
    loss = checked_loss(loss)
    source = Source(data, recipe.batch_size, device)
    model.to(device).train()
    keep_freed_memory()
    optimizer = recipe.optimizer_for(model.parameters())
    run = run_name(model, data, recipe, loss, augment, f"seed {seed}") if checkpoint else ""
    saved = Checkpoint(checkpoint, run, {"model": model, "optimizer": optimizer})
    done = saved.restore() or {"losses": [], "seconds": 0.0}
    first, updates = len(done["losses"]), math.ceil(len(source) / recipe.accumulate)
    if first and distributed.is_first():
        print(f"Resuming {checkpoint} after epoch {first} of {recipe.epochs}.", file=sys.stderr)

    def loss_of(x: Tensor, *rest: Tensor) -> Tensor:
        x = augment(x) if augment else x
        with mixed_precision(device) if recipe.mixed_precision else nullcontext():
            return loss(model, x, *rest)

    shared_loss = distributed.averaged(model, loss_of)

    def update(group: list[Share]) -> Tensor:
        optimizer.zero_grad()
        samples, total = sum(share.whole for share in group), torch.zeros((), device=device)
        for share in group:
            value = shared_loss(*share.parts) * (share.counted / samples)
            (value * distributed.size()).backward()
            total += value.detach()
        if recipe.clip_entries:
            nn.utils.clip_grad_value_(model.parameters(), recipe.clip_entries)
        if recipe.clip:
            nn.utils.clip_grad_norm_(model.parameters(), recipe.clip)
        optimizer.step()
        return total

    def run_epoch(epoch: int, remaining: Iterator[Share]) -> Iterator[Tensor]:
        with distributed.own_stream(seed, epoch, device=device):
            for step in range(updates):
                optimizer.param_groups[0]["lr"] = recipe.rate_at(epoch + step / updates)
                yield update(list(itertools.islice(remaining, recipe.accumulate)))
                bar.update()

    total, hidden = recipe.epochs * updates, not (progress and distributed.is_first())
    with tqdm(desc="train", total=total, initial=first * updates, disable=hidden) as bar:
        for epoch in range(first, recipe.epochs):
            started = time.perf_counter()
            with seeded(seed, epoch, device=device), torch.enable_grad():
                values = list(run_epoch(epoch, source.epoch()))
            mean = float(distributed.total(torch.stack(values).mean()))
            if not math.isfinite(mean):
                raise FloatingPointError(
                    f"The loss became {mean} in epoch {epoch + 1}. Lower the learning rate."
                )
            done["losses"].append(mean)
            done["seconds"] += time.perf_counter() - started
            saved.save(done)
            bar.set_postfix(loss=f"{mean:.4f}", refresh=False)
    distributed.align_buffers(model)
    optimizer.zero_grad()
    model.eval()
    return History(**done)
