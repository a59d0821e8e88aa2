"""Timing rivals side by side, and the rows that report it."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

import torch

from advgeo.device import default_device

MOST_ROUNDS = 9
ENOUGH_SECONDS = 3.0


@dataclass(frozen=True)
class Row:
    cells: dict[str, str]
    holds: bool | None  # whether it meets its floor, if it has one


def race(
    enough: float = ENOUGH_SECONDS, /, **rivals: Callable[[], object]
) -> tuple[dict[str, float], dict[str, object]]:
    """Each rival's median seconds, and its last result.

    Rivals take turns, so that a busy moment costs them all. The first round is a warm-up, unless
    it is so long that warming up makes no difference.
    """
    seconds, results = {name: [] for name in rivals}, {}
    for _ in range(MOST_ROUNDS):
        for name, rival in rivals.items():
            if sum(seconds[name]) < enough:
                started = _clock()
                results[name] = rival()
                seconds[name].append(_clock() - started)
    return {name: statistics.median(s[1:] or s) for name, s in seconds.items()}, results


def times(ratio: float) -> str:
    """Rounded down, so that a ratio under its floor never reads as the floor."""
    return f"{int(ratio)}×" if ratio >= 10 else f"{int(10 * ratio) / 10}×"


def elapsed(seconds: float) -> str:
    return f"{seconds:.1f}\N{NBSP}s" if seconds >= 1 else f"{1000 * seconds:.3g}\N{NBSP}ms"


def _clock() -> float:
    if default_device().type != "cpu":
        torch.accelerator.synchronize()
    return time.perf_counter()
