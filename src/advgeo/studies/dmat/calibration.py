"""Budgets for this generator and image size, fitted on validation images.

The paper's own mean nothing here. Both rules look at the Normal and AT models alone, and every
other model is scored after them.
"""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo.attacks import Attack
from advgeo.attacks.unforeseen import unforeseen_attack
from advgeo.evaluation import calibration
from advgeo.evaluation.sanity import pgd_family
from advgeo.manifold.base import Manifold
from advgeo.studies import verdicts
from advgeo.studies.dmat.models import Defended
from advgeo.studies.dmat.settings import UnforeseenBudgets
from advgeo.studies.rechecking import (
    LONG_ATTACK_IMAGES,
    LONG_ATTACK_TOLERANCE,
)
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output, Stage
from advgeo.studies.store import Store


@dataclass(frozen=True)
class _Calibration(Stage):
    baselines: tuple[Defended, ...]
    samples: int
    steps: int

    def validation(self, store: Store, count: int | None) -> list[Tensor]:
        """`samples` images from all over the split, or the first `count` of them."""
        whole = self.baselines[0].data.data(store, "validation")
        rows = torch.linspace(0, len(whole[0]) - 1, min(self.samples, len(whole[0]))).long()
        return [part[rows[:count]] for part in whole]

    def models(self, store: Store) -> list[nn.Module]:
        return [model.load(store) for model in self.baselines]


@dataclass(frozen=True)
class Eta(_Calibration):
    """The latent budget, by the rule of `calibrate_latent`."""

    kind = "eta"
    revision = 2

    def __str__(self) -> str:
        return "calibration of the latent budget"

    def compute(self, store: Store, scratch: Path) -> Output:
        generator, errors = self._generator(store), store.record(self.baselines[0].data).tensors
        least = float(errors["validation/psnr"].median())
        fit = calibration.calibrate_latent(
            self.models(store),
            generator,
            self.validation(store, None),
            sigma=generator.sigma,
            projection_psnr=least,
            steps=self.steps,
        )
        grid = [
            {"sigmas": ratio, "psnr": trial.median_psnr, "accuracies": trial.accuracies}
            for ratio, trial in fit.trials.items()
        ]
        metrics = {"eta": fit.eta, "sigmas": fit.sigmas, "least_psnr": least, "grid": grid}
        return Output(metrics, {f"{ratio:g}": trial.psnr for ratio, trial in fit.trials.items()})

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        data = self.validation(store, None if full else LONG_ATTACK_IMAGES)
        fresh, _ = calibration.latent_trial(
            self.models(store), self._generator(store), data, record.metrics["eta"], self.steps
        )
        stored = record.tensors[f"{record.metrics['sigmas']:g}"][:, : fresh.shape[1]]
        if (gap := float((fresh - stored).mean().abs())) > 0.5:
            raise MismatchError(f"its latent step moves images by {gap:.1f} dB more or less")

    def _generator(self, store: Store) -> Manifold:
        return self.baselines[0].data.projector.generator.load(store)


@dataclass(frozen=True)
class Budgets(_Calibration):
    """The unforeseen budgets, by the rule of `calibrate_unforeseen`, against PGD at `epsilon`.

    With `given` ones, it only measures the baselines under them.
    """

    epsilon: float
    known_steps: int
    given: UnforeseenBudgets | None = None
    l2_steps: int | None = None

    kind = "budgets"
    revision = 2

    def __str__(self) -> str:
        return "calibration of the unforeseen budgets"

    def compute(self, store: Store, scratch: Path) -> Output:
        reference = pgd_family(self.epsilon, self.known_steps)["PGD"]
        models, data = self.models(store), self.validation(store, None)
        if self.given:
            budgets = asdict(self.given)
            report = calibration.pooled_report(models, data, {"PGD": reference} | self._at(budgets))
        else:
            budgets, report = calibration.calibrate_unforeseen(
                models, data, reference, steps=self.steps
            )
        scored = verdicts.output_of(report)
        return Output(scored.metrics | {"budgets": budgets}, scored.tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        data = self.validation(store, None if full else LONG_ATTACK_IMAGES // 2)
        fresh = calibration.pooled_report(self.models(store), data, self.attacks(store))
        verdicts.compare(record, fresh, LONG_ATTACK_TOLERANCE)

    def attacks(self, store: Store) -> dict[str, Attack]:
        """The six attacks at their frozen budgets."""
        return self._at(store.record(self).metrics["budgets"])

    def _at(self, budgets: dict[str, float]) -> dict[str, Attack]:
        attacks = {name: unforeseen_attack(name, eps, self.steps) for name, eps in budgets.items()}
        return {**attacks, "L2": replace(attacks["L2"], steps=self.l2_steps or self.steps)}
