"""Lin et al.'s claims, from their supplement and their abstract. Accuracies are in points."""

import math
from collections.abc import Iterator
from functools import partial

from advgeo.evaluation.estimates import Estimate
from advgeo.studies.claims.rule import Check, Claim
from advgeo.studies.dmat import claims
from advgeo.studies.dmat.study import ROWS, TABLE_5, DmatStudy
from advgeo.studies.om_imagenet.study import OmImagenetStudy

ABOUT_EQUAL = 3


def _recognisable(study: OmImagenetStudy) -> Iterator[Check]:
    kept = Estimate(*(100 * share for share in study.share_kept("projections", "projections")))
    yield Check("% of a classifier's accuracy kept", kept, low=85)


def _gap(lead: claims.Lead, natural: bool, study: DmatStudy, low: float = 0) -> Iterator[Check]:
    found = claims.compare(study.verdicts(TABLE_5 if natural else list(ROWS), natural), lead)
    yield Check("gap", Estimate(*(100 * end for end in found)), low=low)


def _of(lead: claims.Lead, chapter: str, natural: bool = False, low: float = 0) -> Claim:
    theirs = claims.papers_gap(lead)
    paper = "its abstract" if natural or math.isnan(theirs) else f"{100 * theirs:+.1f}"
    words = f"On natural images, {lead.words}" if natural else lead.words
    return Claim(words, paper, "dmat", chapter, partial(_gap, lead, natural, low=low))


def _harder_to_break(study: DmatStudy) -> Iterator[Check]:
    share, _ = claims.needs_more(study.distances(), "DMAT", "AT")
    yield Check("share of images, against AT", share, low=0.5)


_AS_ROBUST = claims.Lead("DMAT about equals AT under PGD", "DMAT", "AT", ["PGD"])
CLAIMS = [
    Claim(
        "Projection loses detail, but not the content",
        "Figure 1",
        "om_imagenet",
        "om_imagenet",
        _recognisable,
    ),
    *(_of(lead, "dmat") for lead in claims.AGAINST_AT),
    _of(_AS_ROBUST, "dmat", low=-ABOUT_EQUAL),
    *(_of(lead, "dmat") for lead in claims.TRENDS),
    *(_of(lead, "trades_dmat") for lead in claims.OTHER_METHODS),
    *(_of(lead, "trades_dmat", natural=True) for lead in claims.NATURAL),
    Claim(
        "DMAT takes a larger distortion to break",
        "Figure 3",
        "dmat",
        "trades_dmat",
        _harder_to_break,
    ),
]
