"""Budgets fitted to a generator and an image size. Give these functions validation images only.

Lin et al.'s budgets were chosen for their generator at 256 px, and mean nothing for another.
"""

import bisect
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from advgeo.attacks import OMPGD, Attack
from advgeo.attacks.unforeseen import UNFORESEEN, papers_budget, unforeseen_attack
from advgeo.data.batches import Batch
from advgeo.evaluation.accuracy import evaluate
from advgeo.evaluation.report import Report

ETA_GRID = tuple(0.005 * 2**doubling for doubling in range(7))  # in deviations of a typical latent
RUNGS = range(-8, 7)  # of a grid with ratio √2, counted from the paper's budget


class LatentTrial(NamedTuple):
    """What OM-PGD did at one budget. Both have a row a model and a column an image."""

    psnr: Tensor  # of the attacked image against g(w), in decibels
    fooled: Tensor

    @property
    def median_psnr(self) -> float:
        """On the model whose attacked images moved furthest."""
        return float(self.psnr.median(1).values.min())

    @property
    def accuracies(self) -> list[float]:
        return (~self.fooled).double().mean(1).tolist()


class LatentCalibration(NamedTuple):
    eta: float  # in the latents' own units
    sigmas: float  # the same, in units of sigma
    trials: dict[float, LatentTrial]  # by budget, in units of sigma


class UnforeseenCalibration(NamedTuple):
    budgets: dict[str, float]
    report: Report  # the models' verdicts at those budgets, and under the reference as "PGD"


def calibrate_latent(
    models: Sequence[nn.Module],
    generator: nn.Module,
    data: Batch,
    *,
    sigma: float,
    projection_psnr: float,
    steps: int = 50,
) -> LatentCalibration:
    """The largest η of a doubling grid that leaves objects recognisable, or else its smallest.

    That is: OM-PGD, on any of `models`, moves the median image of `data` = (x, y, w) no further
    than projection did, in root-mean-square pixel values. `projection_psnr` is the median
    PSNR of projections against their originals, and `sigma` the deviation of a latent's entries.
    """
    trials = {r: latent_trial(models, generator, data, r * sigma, steps) for r in ETA_GRID}
    gentle = [r for r, trial in trials.items() if trial.median_psnr >= projection_psnr]
    chosen = max(gentle, default=ETA_GRID[0])
    return LatentCalibration(chosen * sigma, chosen, trials)


def latent_trial(
    models: Sequence[nn.Module], generator: nn.Module, data: Batch, eta: float, steps: int
) -> LatentTrial:
    attack = OMPGD(generator, eta, eta / 4, steps, seed=0)
    results = [attack(model, *data) for model in models]
    errors = torch.stack([(r.inputs - data[0]).square().flatten(1).mean(1) for r in results])
    return LatentTrial(-10 * errors.log10(), torch.stack([r.fooled for r in results]))


def calibrate_unforeseen(
    models: Sequence[nn.Module], data: Batch, reference: Attack, *, steps: int = 200
) -> UnforeseenCalibration:
    """For each unforeseen attack, the budget that makes it as hard as `reference` on (x, y).

    Hardness is the mean accuracy of `models`. Budgets are bisected on a grid with a ratio of √2,
    from a sixteenth of the paper's to eight times it.
    """
    report = pooled_report(models, data, {"PGD": reference})
    target = report.correct["PGD"].float().mean()

    def fitted(name: str) -> float:
        centre, tried = papers_budget(name, data[0][0, 0].numel()), {}

        def shortfall(eps: float) -> float:
            if eps not in tried:
                attacks = {name: unforeseen_attack(name, eps, steps)}
                tried[eps] = pooled_report(models, data, attacks).correct[name]
            return float(target - tried[eps].float().mean())

        bisect.bisect([centre * 2 ** (rung / 2) for rung in RUNGS], 0.0, key=shortfall)
        best = min(tried, key=lambda eps: abs(shortfall(eps)))
        report.correct[name] = tried[best]
        return best

    return UnforeseenCalibration({name: fitted(name) for name in UNFORESEEN}, report)


def pooled_report(
    models: Sequence[nn.Module], data: Batch, attacks: Mapping[str, Attack]
) -> Report:
    """The verdicts of several models, taking turns image by image."""
    reports = [evaluate(model, data[:2], attacks) for model in models]
    clean = torch.stack([report.clean for report in reports], 1).flatten()
    correct = {n: torch.stack([r.correct[n] for r in reports], 1).flatten() for n in attacks}
    return Report(clean, correct)
