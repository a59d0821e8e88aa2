"""The supplement's claims as paired comparisons."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from advgeo.attacks.unforeseen import UNFORESEEN
from advgeo.evaluation import wilson_interval
from advgeo.evaluation.estimates import Estimate
from advgeo.studies.dmat import quoted


class Lead(NamedTuple):
    """That the `higher` model beats the `lower` one, in mean accuracy over `columns`."""

    words: str
    higher: str
    lower: str
    columns: Sequence[str] = UNFORESEEN


AGAINST_AT = [
    Lead("DMAT beats AT on unseen attacks", "DMAT", "AT"),
    Lead("DMAT beats AT under OM-PGD", "DMAT", "AT", ["OM-PGD"]),
    Lead("DMAT beats AT on clean images", "DMAT", "AT", ["Clean"]),
]
TRENDS = [
    Lead("A larger ε helps on unseen attacks", "DMAT", "DMAT, ε/4"),
    Lead("A larger ε costs clean accuracy", "DMAT, ε/4", "DMAT", ["Clean"]),
    Lead("A larger η helps on unseen attacks", "DMAT", "DMAT, η/4"),
    Lead("A larger η helps clean accuracy", "DMAT", "DMAT, η/4", ["Clean"]),
]
OTHER_METHODS = [
    Lead("The latent term helps TRADES on unseen attacks", "TRADES-DMAT", "TRADES"),
    Lead("The latent term helps TRADES under OM-PGD", "TRADES-DMAT", "TRADES", ["OM-PGD"]),
    Lead("OM-AT beats Normal under OM-PGD", "OM-AT (PGD)", "Normal", ["OM-PGD"]),
    Lead("OM-AT beats Normal on clean images", "OM-AT (PGD)", "Normal", ["Clean"]),
    Lead("OM-AT alone is weaker than AT under PGD", "AT", "OM-AT (PGD)", ["PGD"]),
]
NATURAL = [AGAINST_AT[0], AGAINST_AT[2]]


def reading(estimate: Estimate, neutral: float = 0) -> str:
    """Whether the interval lies above `neutral`, below it, or neither."""
    if estimate.low > neutral:
        return "holds"
    return "reversed" if estimate.high < neutral else "not shown"


def compare(verdicts: pd.DataFrame, claim: Lead) -> Estimate:
    """A paired test over the images, widened by how much accuracy varies from seed to seed.

    That variance is pooled over whichever models of `verdicts` have several seeds, and the
    degrees of freedom are Satterthwaite's.
    """
    scores = verdicts[list(claim.columns)].mean(axis=1)
    higher, lower = (scores[name].unstack("seed") for name in (claim.higher, claim.lower))
    gaps = higher.mean(axis=1) - lower.mean(axis=1)
    parts = [(gaps.var() / len(gaps), len(gaps) - 1)]

    by_model = scores.groupby(["model", "seed"]).mean().groupby("model")
    if freedom := int((by_model.count() - 1).sum()):
        pooled = (by_model.var() * (by_model.count() - 1)).sum() / freedom
        parts.append((pooled * (1 / higher.shape[1] + 1 / lower.shape[1]), freedom))
    variances, freedoms = np.array(parts).T
    if not (total := variances.sum()):
        return Estimate.around(gaps.mean(), 0)
    t = stats.t.ppf(0.975, total**2 / (variances**2 / freedoms).sum())
    return Estimate.around(gaps.mean(), t * total**0.5)


def needs_more(distances: pd.DataFrame, higher: str, lower: str) -> tuple[Estimate, int]:
    """A sign test of whether `higher` takes a longer step to break than `lower`.

    It returns the share of wins, ties aside, and how many images both models read correctly.
    """
    both = distances[(distances[[higher, lower]] > 0).all(axis=1)]
    wins, losses = int((both[higher] > both[lower]).sum()), int((both[higher] < both[lower]).sum())
    low, high = wilson_interval(wins, wins + losses) if wins + losses else (0.0, 1.0)
    share = wins / (wins + losses) if wins + losses else 0.5
    return Estimate(share, low, high), len(both)


def papers_gap(claim: Lead) -> float:
    """The same gap in the paper's tables, as a fraction; NaN if they lack it."""
    table = quoted.ACCURACIES.reindex([claim.higher, claim.lower], columns=list(claim.columns))
    higher, lower = table.mean(axis=1, skipna=False)
    return (higher - lower) / 100
