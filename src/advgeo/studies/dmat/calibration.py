"""Budgets for this generator and image size, fitted on validation images.

The paper's own mean nothing here. Both rules look at the Normal and AT models alone, and every
other model is scored after them.
"""

import bisect
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from advgeo.attacks import JPEG, OMPGD, PGD, Attack, Elastic, Fog, Gabor, Snow
from advgeo.evaluation import Report, evaluate
from advgeo.studies import verdicts
from advgeo.studies.dmat.models import Defended
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output, Stage
from advgeo.studies.store import Store

ETA_GRID = tuple(0.005 * 2**doubling for doubling in range(7))  # in deviations of a mapped latent
HALF_IN_DECIBELS = 6.02

# The middle of each attack's grid at 32 px, and the power of the side by which that grows.
GRID_CENTRES = {
    "Fog": (0.25, 0),
    "Snow": (0.125, 0),
    "Elastic": (0.25, 0),
    "Gabor": (1 / 32, 0),
    "JPEG": (16, 2),
    "L2": (0.5, 1),
}
UNFORESEEN = tuple(GRID_CENTRES)

# Hundreds of steps amplify rounding, so other hardware changes more verdicts than after one.
RECHECKED_IMAGES = 24
TOLERANCE = 1 / 8


def unforeseen_attack(name: str, eps: float, steps: int) -> Attack:
    """One of the six attacks of Table 3, with the paper's ratio of step size to budget."""
    if name == "L2":
        return PGD(eps, 2 * eps / steps**0.5, steps, norm="l2")
    kinds = {kind.__name__: kind for kind in (Fog, Snow, Elastic, Gabor, JPEG)}
    return kinds[name](eps, steps=steps)


@dataclass(frozen=True)
class _Calibration(Stage):
    baselines: tuple[Defended, ...]
    samples: int
    steps: int

    kind = "calibration"

    def validation(self, store: Store, count: int | None) -> list[Tensor]:
        """`samples` images from all over the split, or the first `count` of them."""
        whole = self.baselines[0].data.data(store, "validation")
        rows = torch.linspace(0, len(whole[0]) - 1, min(self.samples, len(whole[0]))).long()
        return [part[rows[:count]] for part in whole]


@dataclass(frozen=True)
class Eta(_Calibration):
    """The largest η of a doubling grid that leaves objects recognisable.

    That is: OM-PGD, on either baseline, moves the median image at most half as far as its
    projection moved it, in root-mean-square pixel values.
    """

    kind = "eta"

    def __str__(self) -> str:
        return "calibration of the latent budget"

    def compute(self, store: Store, scratch: Path) -> Output:
        data = self.baselines[0].data
        sigma = data.projector.generator.load(store).sigma
        limit = float(store.record(data).tensors["validation/psnr"].median()) + HALF_IN_DECIBELS
        rows, tensors = [], {}
        for ratio in ETA_GRID:
            psnr, fooled = self._attacked(store, ratio * sigma, None)
            accuracies = (~fooled).double().mean(1).tolist()
            lowest = float(psnr.median(1).values.min())
            rows.append({"sigmas": ratio, "psnr": lowest, "accuracies": accuracies})
            tensors[f"{ratio:g}"] = psnr
        chosen = max((row["sigmas"] for row in rows if row["psnr"] >= limit), default=ETA_GRID[0])
        metrics = {"eta": chosen * sigma, "sigmas": chosen, "least_psnr": limit, "grid": rows}
        return Output(metrics, tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        fresh, _ = self._attacked(store, record.metrics["eta"], None if full else RECHECKED_IMAGES)
        stored = record.tensors[f"{record.metrics['sigmas']:g}"][:, : fresh.shape[1]]
        if (gap := float((fresh - stored).mean().abs())) > 0.5:
            raise MismatchError(f"its latent step moves images by {gap:.1f} dB more or less")

    def _attacked(self, store: Store, eta: float, count: int | None) -> tuple[Tensor, Tensor]:
        """The PSNR of each attacked image and whether it fools its model, a row a baseline."""
        x, y, w = self.validation(store, count)
        generator = self.baselines[0].data.projector.generator.load(store)
        attack = OMPGD(generator, eta, eta / 4, self.steps, seed=0)
        results = [attack(model.load(store), x, y, w) for model in self.baselines]
        errors = torch.stack([(result.inputs - x).square().mean((1, 2, 3)) for result in results])
        return -10 * errors.log10(), torch.stack([result.fooled for result in results])


@dataclass(frozen=True)
class Budgets(_Calibration):
    """For each unforeseen attack, the budget that makes it as hard as PGD at `epsilon`.

    Hardness is the baselines' mean accuracy. Budgets are bisected on a grid with a ratio of √2.
    """

    epsilon: float
    known_steps: int

    kind = "budgets"

    def __str__(self) -> str:
        return "calibration of the unforeseen budgets"

    def compute(self, store: Store, scratch: Path) -> Output:
        report = self._report(store, {"PGD": self._reference}, None)
        target = report.correct["PGD"].float().mean()
        side = self.baselines[0].data.projector.generator.architecture.image_size

        def fitted(name: str) -> float:
            centre, power = GRID_CENTRES[name]
            grid = [centre * (side / 32) ** power * 2 ** (rung / 2) for rung in range(-7, 8)]
            tried = {}

            def shortfall(eps: float) -> float:
                attack = unforeseen_attack(name, eps, self.steps)
                tried[eps] = self._report(store, {name: attack}, None).correct[name]
                return float(target - tried[eps].float().mean())

            bisect.bisect(grid, 0.0, key=shortfall)
            best = min(tried, key=lambda eps: abs(float(target - tried[eps].float().mean())))
            report.correct[name] = tried[best]
            return best

        budgets = {name: fitted(name) for name in UNFORESEEN}
        scored = verdicts.output_of(report)
        return Output(scored.metrics | {"budgets": budgets}, scored.tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        fresh = self._report(store, self.attacks(store), None if full else RECHECKED_IMAGES // 2)
        verdicts.compare(record, fresh, TOLERANCE)

    def attacks(self, store: Store) -> dict[str, Attack]:
        """The six attacks at their frozen budgets."""
        budgets = store.record(self).metrics["budgets"]
        return {name: unforeseen_attack(name, eps, self.steps) for name, eps in budgets.items()}

    @property
    def _reference(self) -> Attack:
        return PGD(self.epsilon, self.epsilon / 4, self.known_steps)

    def _report(self, store: Store, attacks: dict[str, Attack], count: int | None) -> Report:
        """The baselines' verdicts, taking turns image by image."""
        data = self.validation(store, count)[:2]
        reports = [evaluate(model.load(store), data, attacks) for model in self.baselines]
        clean = torch.stack([report.clean for report in reports], 1).flatten()
        correct = {n: torch.stack([r.correct[n] for r in reports], 1).flatten() for n in attacks}
        return Report(clean, correct)
