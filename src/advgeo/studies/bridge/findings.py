"""Estimates from `BridgeStudy`'s frames. Each model has one seed, so intervals are over images."""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from advgeo.evaluation.estimates import Estimate

SPACES = ("pixel", "latent")
RESAMPLES = 1000


def lead(races: pd.DataFrame, rival: str) -> Estimate:
    """How much more accuracy OM-OSSA removes than `rival`: in points, averaged over the models."""
    gaps = races[rival].astype(float) - races["OM-OSSA"]
    return Estimate.of_mean(100 * gaps.groupby("image").mean())


def over_splits(naive: Estimate, splits: int) -> Estimate:
    """A t interval over random halvings of one table, widened because they share their rows.

    This is Nadeau and Bengio's correction, for a test half as large as the training half.
    """
    return Estimate.around(naive.value, (naive.high - naive.value) * math.sqrt(1 + splits))


def eigenvalue_factor(geometry: pd.DataFrame, model: str, space: str) -> Estimate:
    """A model's mean top eigenvalue over Normal's, with a paired bootstrap interval."""
    values = [geometry.loc[name, f"{space} value"].to_numpy(float) for name in (model, "Normal")]
    return _bootstrapped(lambda above, below, axis: above.mean(axis) / below.mean(axis), values)


def prediction(geometry: pd.DataFrame, model: str, space: str) -> dict[str, Estimate]:
    """Rank correlations with the smallest breaking budget, on the images that `model` gets right:
    of the eigenvalue (negated), of the margin, the first's lead over the second, and of both
    together as margin / √eigenvalue."""
    images = geometry.loc[model].query(f"`{space} budget` > 0")
    columns = -images[f"{space} value"], images["margin"], images[f"{space} budget"]
    samples = [column.to_numpy(float) for column in columns]
    statistics = {
        "eigenvalue": lambda value, _, budget, axis: _correlation(value, budget, axis),
        "margin": lambda _, margin, budget, axis: _correlation(margin, budget, axis),
        "lead": lambda value, margin, budget, axis: (
            _correlation(value, budget, axis) - _correlation(margin, budget, axis)
        ),
        "both": lambda value, margin, budget, axis: _correlation(margin**2 / -value, budget, axis),
    }
    return {name: _bootstrapped(statistic, samples) for name, statistic in statistics.items()}


def _correlation(first: np.ndarray, second: np.ndarray, axis: int) -> np.ndarray:
    ranks = (stats.rankdata(values, axis=axis) for values in (first, second))
    return stats.pearsonr(*ranks, axis=axis).statistic


def _bootstrapped(statistic: Callable, samples: list[np.ndarray]) -> Estimate:
    if len(samples[0]) < 2:
        return Estimate(math.nan, math.nan, math.nan)
    found = stats.bootstrap(
        samples, statistic, n_resamples=RESAMPLES, paired=True, method="percentile", rng=0
    )
    return Estimate(statistic(*samples, axis=-1), *found.confidence_interval)
