"""An audit's measurements, on images that stream from disk."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from tqdm import tqdm

from advgeo import fisher
from advgeo.attacks import FGM, PGD, Attack, smallest_budget
from advgeo.audit.plan import Plan
from advgeo.evaluation import evaluate
from advgeo.evaluation.sanity import pgd_family
from advgeo.masking import MaskedGradientWarning
from advgeo.subject import logits_of

FIRST_CHUNK = 4  # small, so that the estimate of the time comes soon
CHUNK_VALUES = 2**23  # 55 images at 224 px
CURVE_REACH = 4  # times epsilon
EIGENVALUES = 3
FRAGILE_IMAGES = 8


class Fragile(NamedTuple):
    """An image that the model reads correctly, and the nearest one found that it misreads."""

    row: int
    budget: float
    image: Tensor
    attacked: Tensor
    read_as: int


@dataclass(frozen=True)
class Measurements:
    """`columns` have a row an image: label, prediction, whether it survived each attack, and
    those of budget, eigenvalues and flat that were asked for."""

    columns: dict[str, Tensor]
    fragile: list[Fragile]


def measure(
    network: nn.Module,
    read: Callable[[slice], Tensor],
    count: int,
    labels: Tensor | None,
    attacks: dict[str, Attack],
    image_values: int,
    plan: Plan,
    progress: bool,
) -> Measurements:
    """Without `labels`, the network's own predictions stand in for them."""
    if "masking" not in plan.without:
        attacks = attacks | pgd_family(plan.epsilon, plan.pgd_steps)
    columns, fragile = defaultdict(list), []

    def survives(attack: Attack, x: Tensor, y: Tensor, rows: slice) -> Tensor:
        seed = plan.seed * count + rows.start
        report = evaluate(network, (x, y), {"": attack}, seed=seed, progress=False)
        return report.clean & report.correct[""]  # an attacker may leave a misread image alone

    def breaking_budget(x: Tensor, y: Tensor, rows: slice) -> Tensor:
        reach = curve_reach(plan)
        attack = PGD(reach, steps=plan.pgd_steps, seed=plan.seed * count + rows.start)
        budgets, attacked = smallest_budget(attack, network, x, y, halvings=10)
        breakable = budgets.where(budgets > 0, torch.inf)
        for row in breakable.argsort(stable=True)[:FRAGILE_IMAGES].tolist():
            if breakable[row].isfinite():
                pair = x[row].clone(), attacked[row].clone()
                read_as = int(logits_of(network, attacked[row : row + 1]).argmax())
                fragile.append(Fragile(rows.start + row, float(budgets[row]), *pair, read_as))
        fragile[:] = sorted(fragile, key=lambda found: found.budget)[:FRAGILE_IMAGES]
        return budgets

    def eigenvalues(x: Tensor, y: Tensor, rows: slice) -> Tensor:
        rank = min(logits_of(network, x[:1]).shape[1] - 1, x[0].numel())
        return fisher.spectrum(network, x, min(EIGENVALUES, rank)).values

    def is_flat(x: Tensor, y: Tensor, rows: slice) -> Tensor:
        return (FGM(1.0, bounds=None)(network, x, y).inputs == x).flatten(1).all(1)

    extras = {
        "curve": ("budget", breaking_budget),
        "fisher": ("eigenvalues", eigenvalues),
        "masking": ("flat", is_flat),
    }
    tasks: dict[str, Callable] = {name: partial(survives, a) for name, a in attacks.items()}
    tasks |= dict(task for name, task in extras.items() if name not in plan.without)

    layout = "audit: {percentage:3.0f}%|{bar}| {elapsed} so far, {remaining} left{postfix}"
    bar = tqdm(total=count * len(tasks), bar_format=layout, smoothing=0, disable=not progress)
    with bar, warnings.catch_warnings():
        if "flat" in tasks:
            warnings.simplefilter("ignore", MaskedGradientWarning)  # the report counts them
        for rows in _chunks(count, max(1, CHUNK_VALUES // image_values)):
            x = read(rows)
            predictions = logits_of(network, x).argmax(1).cpu()
            y = predictions if labels is None else labels[rows]
            columns["label"].append(y)
            columns["prediction"].append(predictions)
            for name, task in tasks.items():
                bar.set_postfix_str(f"{name} on {rows.start + 1} to {rows.stop} of {count}")
                columns[name].append(task(x, y, rows))
                bar.update(len(x))
    return Measurements({name: torch.cat(parts) for name, parts in columns.items()}, fragile)


def curve_reach(plan: Plan) -> float:
    return min(CURVE_REACH * plan.epsilon, 1.0)


def _chunks(count: int, most: int) -> Iterator[slice]:
    start, size = 0, min(FIRST_CHUNK, most)
    while start < count:
        yield slice(start, min(start + size, count))
        start, size = start + size, min(2 * size, most)
