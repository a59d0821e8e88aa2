"""A model's verdicts under attack: of its body, on normalised inputs, as in the authors' code."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch
from torch import nn

from advgeo.attacks import APGD, FGM, FGSM, OSSA, PGD, Attack, Noise, QueriesOnly, Relative
from advgeo.checks import Bounds
from advgeo.device import full_precision
from advgeo.evaluation import Report, evaluate
from advgeo.evaluation.report import summary
from advgeo.models import Classifier, Ensemble
from advgeo.studies import verdicts
from advgeo.studies.fisher_paper.models import Model
from advgeo.studies.fisher_paper.settings import Effort
from advgeo.studies.record import Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store

ONE_STEP = {"FGSM": FGSM, "OSSA": OSSA, "gradient": FGM, "noise": Noise}
TRANSFERRED = ("FGSM", "OSSA", "PGD")  # what a trial makes on a surrogate
PGD_STEPS, PGD_SAMPLES = 20, 1000
APGD_TARGETS = 3


class Column(NamedTuple):
    attack: str
    epsilon: float
    clipped: bool = False  # to valid pixels, which the paper does not do

    def __str__(self) -> str:
        return f"{self.attack} {self.epsilon:g}{', clipped' * self.clipped}"


@dataclass(frozen=True)
class Attacked(Stage):
    """One-step attacks at every budget; made on `source`, or else on the target itself."""

    target: Model
    budgets: tuple[float, ...]
    source: Model | None = None

    kind = "one-step"

    @property
    def tolerance(self) -> float:
        return verdicts.TOLERANCE

    def __str__(self) -> str:
        budgets = f" at {self.budgets[0]:g}" if len(self.budgets) == 1 else ""
        return f"{'transfer' if self.source else 'white-box'} attacks{budgets} on {self.target}"

    def columns(self) -> list[Column]:
        return [Column(name, eps) for name in ONE_STEP for eps in self.budgets]

    def compute(self, store: Store, scratch: Path) -> Output:
        return verdicts.output_of(self._measure(store, None))

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        fresh = self._measure(store, None if full else verdicts.RECHECKED_SAMPLES)
        verdicts.compare(record, fresh, self.tolerance)

    def _attack(self, name: str, eps: Relative, bounds: Bounds) -> Attack:
        if name == "PGD":
            return PGD(eps, steps=PGD_STEPS, bounds=bounds)
        return ONE_STEP[name](eps, bounds=bounds)  # type: ignore[abstract]

    def _sides(self, store: Store, body: nn.Module) -> tuple[nn.Module, nn.Module | None]:
        """What is scored, and what the attacks are made on if that is something else."""
        return body, self.source.load(store).body if self.source else None

    def _measure(self, store: Store, count: int | None) -> Report:
        model = self.target.load(store)
        scored, source = self._sides(store, model.body)
        attacks = {
            str(c): self._attack(
                c.attack, Relative(c.epsilon), _pixels(model) if c.clipped else None
            )
            for c in self.columns()
        }
        data = self.target.test_data(model, count)
        with full_precision():
            return evaluate(scored, data, attacks, source=source, seed=self.target.seed)


@dataclass(frozen=True)
class Iterated(Attacked):
    """PGD on the first test digits, which shows what one step misses."""

    kind = "iterated"

    def __str__(self) -> str:
        return f"iterated {super().__str__()}"

    def columns(self) -> list[Column]:
        return [Column("PGD", eps) for eps in self.budgets]

    def _measure(self, store: Store, count: int | None) -> Report:
        return super()._measure(store, count or PGD_SAMPLES)


@dataclass(frozen=True, kw_only=True)
class Trial(Attacked):
    """One attacker's `attacks`, both unclipped and clipped.

    The attacker has `source` and any `more_sources`, or the target's logits if `queried`, or else
    the target itself.
    """

    attacks: tuple[str, ...]
    effort: Effort
    more_sources: tuple[Model, ...] = ()
    queried: bool = False

    kind = "trial"

    @property
    def tolerance(self) -> float:
        # Queries draw other directions for a part of the images than for the whole.
        return 0.1 if self.queried else 2 * verdicts.TOLERANCE

    def __str__(self) -> str:
        more = f" and {len(self.more_sources)} more" if self.more_sources else ""
        access = "queries" if self.queried else "white box"
        attacker = f"from {self.source}{more}" if self.source else f"by {access}"
        return f"{', '.join(self.attacks)} on {self.target}, {attacker}"

    def columns(self) -> list[Column]:
        return [Column(*c) for c in itertools.product(self.attacks, self.budgets, (False, True))]

    def _attack(self, name: str, eps: Relative, bounds: Bounds) -> Attack:
        if name == "PGD":
            return PGD(eps, steps=self.effort.steps, bounds=bounds)
        if name == "APGD":
            return APGD(eps, steps=self.effort.apgd_steps, targets=APGD_TARGETS, bounds=bounds)
        return super()._attack(name, eps, bounds)

    def _sides(self, store: Store, body: nn.Module) -> tuple[nn.Module, nn.Module | None]:
        if self.queried:
            return QueriesOnly(body, self.effort.queries), None
        if self.source and self.more_sources:
            return body, Ensemble(s.load(store).body for s in (self.source, *self.more_sources))
        return super()._sides(store, body)

    def _measure(self, store: Store, count: int | None) -> Report:
        return super()._measure(store, min(count or self.effort.samples, self.effort.samples))


def fooling_frame(
    store: Store, stages: Mapping[tuple, Attacked], names: Sequence[str]
) -> pd.DataFrame:
    """A row for each stage and column: the stage's key under `names`, and a report's figures."""
    store.ensure(stages.values())
    rows = []
    for cell, stage in stages.items():
        report, labels = (
            verdicts.report_of(store.record(stage)),
            dict(zip(names, cell, strict=True)),
        )
        rows += [
            labels | column._asdict() | summary(report.clean, report.correct[str(column)])
            for column in stage.columns()
        ]
    return pd.DataFrame(rows)


def _pixels(model: Classifier) -> Bounds:
    black, white = (model.normalize(torch.tensor(end)).flatten().tolist() for end in (0.0, 1.0))
    return black, white
