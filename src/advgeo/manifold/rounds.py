"""Long work in rounds, which can be killed at any moment and restarted."""

import time
from collections.abc import Callable
from typing import Any

import torch
from tqdm import tqdm

from advgeo import distributed
from advgeo.randomness import seeded
from advgeo.shortcuts.sizing import keep_freed_memory
from advgeo.training.checkpoint import Checkpoint

RoundReport = dict[str, Any]


def run_rounds(
    work: Callable[[int], RoundReport],
    rounds: int,
    checkpoint: Checkpoint,
    *,
    seed: int,
    device: torch.device,
    label: str | None,
) -> list[RoundReport]:
    """What `work(0)`, `work(1)`, ... report, each with the `seconds` it took.

    Each round is seeded from its number and saved as it ends, so a restarted run ends where an
    uninterrupted one does. `label` names the progress bar; None hides it.
    """
    keep_freed_memory()
    reports = checkpoint.restore().get("reports", [])
    remaining = range(len(reports), rounds)
    hidden = label is None or not distributed.is_first()
    for number in tqdm(remaining, label, rounds, initial=len(reports), disable=hidden):
        started = time.perf_counter()
        own_stream = distributed.own_stream(seed, number, device=device)
        with seeded(seed, number, device=device), own_stream, torch.enable_grad():
            report = work(number)
        reports.append({**report, "seconds": time.perf_counter() - started})
        checkpoint.save({"reports": reports})
    return reports


def check_finite(report: RoundReport, number: int) -> RoundReport:
    """The report, unless one of its numbers shows that training has diverged."""
    if not torch.tensor(list(report.values())).isfinite().all():
        raise FloatingPointError(
            f"Training diverged in round {number + 1}: {report}. Lower the learning rate."
        )
    return report
