"""What neither paper claims, but a reader of both might expect. Accuracies are in points."""

from collections.abc import Callable, Iterator
from functools import partial

from advgeo.evaluation.estimates import Estimate
from advgeo.studies.bridge import findings
from advgeo.studies.bridge.latent import EQUAL_COST
from advgeo.studies.bridge.study import BridgeStudy
from advgeo.studies.bridge.tabular import TABLES
from advgeo.studies.claims.fisher_paper import ITS_ATTACKS, LEAST_GAIN, by_seed, gap
from advgeo.studies.claims.rule import Check, Claim
from advgeo.studies.fisher_paper.quoted import EPSILON


def _best_direction(study: BridgeStudy) -> Iterator[Check]:
    races = study.races()
    for rival in "OM-FGSM", "gradient", EQUAL_COST:
        lead = findings.lead(races, rival)
        yield Check(f"lead over {rival}", lead, low=0, limit="the rival is OM-FGSM")


def _tangent(model: str, study: BridgeStudy) -> Iterator[Check]:
    shares = 100 * study.tangents().loc[model]
    own = shares["own"]
    above = Estimate.of_mean(own - shares["noise"])
    yield Check("% in the tangent space, less a random direction's", above, low=0)
    above, smooth = Estimate.of_mean(own - shares["other"]), "mere smoothness counts"
    yield Check("less another image's eigenvector's", above, low=0, limit=smooth)
    yield Check("% in it", Estimate.of_mean(own), low=50, limit="under half of it will do")


def _lowers(model: str, spaces: tuple[str, str], study: BridgeStudy) -> Iterator[Check]:
    for space in spaces:
        factor = findings.eigenvalue_factor(study.geometry(), model, space)
        yield Check(f"factor, {space}s", factor, high=1, limit=f"it is that of the {spaces[0]}s")


def _predicts(study: BridgeStudy) -> Iterator[Check]:
    for model in "DMAT", "Normal":
        found = findings.prediction(study.geometry(), model, "pixel")
        yield Check(f"rank correlation, {model}", found["eigenvalue"], 0, limit="it is DMAT's")
        yield Check("lead over the margin", found["lead"], 0, limit="it need not beat the margin")


def _drawing(study: BridgeStudy) -> Iterator[Check]:
    frame, counts = study.drawings().query("not clipped"), (1, max(study.settings.rotations))
    gain = gap(frame, "count", counts, attacker="one Q")
    yield Check(f"gain against an attack on one of {counts[1]} Qs", gain, low=LEAST_GAIN)
    for attacker in "fresh draws", "averaged":
        value, low, high = Estimate.of_mean(by_seed(frame, count=counts[1], attacker=attacker))
        left, fixed = Estimate(value, low, min(high, 100)), "the attacker keeps to one Q"
        yield Check(f"fooling ratio, {attacker}", left, high=5, limit=fixed)


def _as_if_random(study: BridgeStudy) -> Iterator[Check]:
    behind = study.overlaps().loc["OPP"]
    ratio = Estimate.of_factor(behind["measured"] / behind["expected"])
    yield Check("squared cosine over its expectation", ratio, 0.5, 2)


def _on_table(
    table: str, column: str, pair: tuple, least: float, study: BridgeStudy
) -> Iterator[Check]:
    frame = study.tables().query(f"epsilon == {EPSILON}")
    naive = gap(frame, column, pair, table=table, model="undefended", attack=ITS_ATTACKS)
    yield Check("gap", findings.over_splits(naive, study.settings.table_seeds), low=least)


_CHECKS: dict[str, Callable] = {
    "The top eigenvector is the best latent attack": _best_direction,
    "Normal's most sensitive pixel direction is along the manifold": partial(_tangent, "Normal"),
    "AT's is along the manifold": partial(_tangent, "AT"),
    "AT lowers the top eigenvalue": partial(_lowers, "AT", ("pixel", "latent")),
    "OM-AT lowers it": partial(_lowers, "OM-AT (PGD)", ("latent", "pixel")),
    "DMAT lowers it": partial(_lowers, "DMAT", ("pixel", "latent")),
    "The top eigenvalue predicts the breaking budget": _predicts,
    "Drawing Q at random protects a model": _drawing,
    "Behind Q, eigenvectors overlap as if rotated at random": _as_if_random,
    **{
        f"{words} on the {table} table": partial(_on_table, table, column, pair, least)
        for words, column, pair, least in (
            ("OSSA beats FGSM", "attack", ("OSSA", "FGSM"), 0),
            ("OPP weakens transfer", "model", ("undefended", "OPP"), LEAST_GAIN),
        )
        for table in TABLES
    },
}
CLAIMS = [Claim(words, "", "bridge", "bridge", checks) for words, checks in _CHECKS.items()]
