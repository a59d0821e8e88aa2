"""Naddeo et al.'s claims. Fooling ratios and accuracies are in points.

Intervals are over seeds, but over test images for CIFAR-10, which has one seed.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from advgeo.evaluation.estimates import Estimate
from advgeo.studies.claims.rule import Check, Claim
from advgeo.studies.fisher_paper.cifar import CifarStudy
from advgeo.studies.fisher_paper.probes import ORTHOGONAL, UNDEFENDED, ProbeStudy
from advgeo.studies.fisher_paper.quoted import EPSILON
from advgeo.studies.fisher_paper.spectra import predictive_power
from advgeo.studies.fisher_paper.study import FisherStudy

ITS_ATTACKS = ("FGSM", "OSSA")
LEAST_GAIN = 1  # in points: a defence that gains less is none
ABOUT_HALF = 2 / 3
TRANSFERS = "the attack is transferred"


def by_seed(frame: pd.DataFrame, value: str = "fooling_ratio", **labels: Any) -> pd.Series:
    """Each seed's mean in points, over the rows with all the labels; a tuple allows several."""
    for name, wanted in labels.items():
        frame = frame[frame[name].isin(wanted if isinstance(wanted, tuple) else [wanted])]
    return 100 * frame.groupby("seed")[value].mean()


def gap(frame: pd.DataFrame, column: str, pair: Sequence, **labels: Any) -> Estimate:
    first, second = (by_seed(frame, **labels | {column: name}) for name in pair)
    return Estimate.of_mean(first - second)


def _eigenvalue_factor(study: ProbeStudy, model: str, average: str) -> Estimate:
    values = study.overlaps().groupby(["model", "seed"])["value"].agg(average)
    return Estimate.of_factor(values[model] / values["undefended"])


def _best_direction(study: FisherStudy) -> Iterator[Check]:
    frames = [study.fooling(["undefended"], EPSILON, iterated) for iterated in (False, True)]
    frame = pd.concat(frames).query("training == 'augmented'")
    for rival, access in ("FGSM", "transfer"), ("gradient", "transfer"), ("PGD", "white box"):
        lead = gap(frame, "attack", ("OSSA", rival), access=access)
        yield Check(f"lead over {rival}, {access}", lead, low=0, limit="the rival is FGSM")


def _shared(study: ProbeStudy) -> Iterator[Check]:
    medians = study.overlaps().groupby(["model", "seed"])["cosine"].median()
    cosine = Estimate.of_mean(medians["undefended"])
    yield Check("median cosine", cosine, low=0.1)
    yield Check("the same", cosine, low=0.9, limit="a partial overlap counts")


def _explains_transfer(study: ProbeStudy) -> Iterator[Check]:
    power = predictive_power(study.overlaps(), "cosine")["undefended"]
    yield Check("AUC of the cosine for transfer", Estimate.of_mean(power), low=0.5)


def _kept(study: ProbeStudy) -> Iterator[Check]:
    yield Check("factor on the median", _eigenvalue_factor(study, "OPP", "median"), 0.5, 2)


def _turned(study: ProbeStudy) -> Iterator[Check]:
    medians = study.overlaps().groupby(["model", "seed"])["cosine"].median()
    fall = Estimate.of_mean(medians["undefended"] - medians["OPP"])
    yield Check("fall in the cosine with a surrogate", fall, low=0)


def _defends(study: FisherStudy, defence: str) -> Iterator[Check]:
    pair = "undefended", defence
    one_step, iterated = (study.fooling(pair, EPSILON, it) for it in (False, True))
    alike = {"training": "augmented"}
    gain = gap(one_step, "defence", pair, access="transfer", attack=ITS_ATTACKS, **alike)
    yield Check("gain by transfer", gain, low=LEAST_GAIN)
    gain = gap(iterated, "defence", pair, **alike)
    yield Check("gain under white-box PGD", gain, low=LEAST_GAIN, limit=TRANSFERS)


def _trained_alike(study: FisherStudy) -> Iterator[Check]:
    pair = "undefended", "OPP"
    frame = study.fooling(pair).query("access == 'transfer'")
    for training in study.trainings:
        gain = gap(frame, "defence", pair, training=training, attack=ITS_ATTACKS)
        yield Check(f"all budgets, both {training}", gain, LEAST_GAIN, limit="both are augmented")


def _halves(study: FisherStudy) -> Iterator[Check]:
    frame = study.fooling(["OPP", "EVS"], EPSILON).query("access == 'transfer'")
    for training in study.trainings:
        pair = (
            by_seed(frame, defence=defence, training=training, attack=ITS_ATTACKS)
            for defence in ("OPP", "EVS")
        )
        ratio = Estimate.of_ratio(*pair)
        yield Check(f"factor, both {training}", ratio, high=ABOUT_HALF, limit="both are augmented")


def _capacity(study: ProbeStudy) -> Iterator[Check]:
    frame = study.mechanisms().query("share == 1")
    wide, narrow, undefended = (
        by_seed(frame, "clean_accuracy", network=network, matrix=matrix)
        for network, matrix in (
            ("wide LeNet", ORTHOGONAL),
            ("LeNet", ORTHOGONAL),
            ("LeNet", UNDEFENDED),
        )
    )
    yield Check("gain from width, on MNIST", Estimate.of_mean(wide - narrow), low=0)
    left = Estimate.of_mean(undefended - wide)
    yield Check("loss that is left", left, high=0.25, limit="a part of the loss will do")


def _key(study: ProbeStudy) -> Iterator[Check]:
    frame = study.attackers().query("model == 'OPP' and not clipped")
    worth = gap(frame, "attacker", ("true Q", "no Q"), attack=ITS_ATTACKS)
    yield Check("what Q adds to the paper's attacker", worth, low=LEAST_GAIN)
    for attacker, attack, limit in (
        ("no Q", ITS_ATTACKS, "“fail” means “weaken”"),
        ("queries", "PGD", "the attacker cannot query"),
    ):
        ratio = Estimate.of_mean(by_seed(frame, attacker=attacker, attack=attack))
        yield Check(f"fooling ratio with {attacker}", ratio, high=5, limit=limit)


def _suppresses(study: ProbeStudy) -> Iterator[Check]:
    yield Check("factor on the mean", _eigenvalue_factor(study, "EVS", "mean"), high=1)
    typical = _eigenvalue_factor(study, "EVS", "median")
    yield Check("on the median", typical, high=1, limit="it is averaged over the digits")


def _is_smoothing(study: ProbeStudy) -> Iterator[Check]:
    frame = study.defences().query("not clipped")
    lead = gap(frame, "model", ("EVS", "label smoothing"), access="transfer", attack=ITS_ATTACKS)
    yield Check("gap in fooling ratio", lead, -5, 5)


def _defends_on_cifar(study: CifarStudy) -> Iterator[Check]:
    for access, attacks in ("transfer", ITS_ATTACKS), ("queries", ["PGD"]), ("white box", ["APGD"]):
        undefended, opp = (study.damage(d, access, *attacks) for d in ("undefended", "OPP"))
        gain = Estimate.of_mean(100 * (undefended - opp))
        yield Check(f"gain, {access}", gain, low=LEAST_GAIN, limit=TRANSFERS)


def _halves_on_cifar(study: CifarStudy) -> Iterator[Check]:
    pair = (study.damage(defence, "transfer", *ITS_ATTACKS) for defence in ("OPP", "EVS"))
    yield Check("factor", Estimate.of_ratio(*pair), high=ABOUT_HALF)


CLAIMS = [
    Claim(
        "The direction of largest divergence is the best attack",
        "a lead of 22 over FGSM†",
        "mnist",
        "ossa",
        _best_direction,
    ),
    Claim(
        "Separately trained models share that eigenvector",
        "a conjecture",
        "probes",
        "probes",
        _shared,
    ),
    Claim(
        "Attacks transfer where it is shared",
        "a conjecture",
        "probes",
        "probes",
        _explains_transfer,
    ),
    Claim("Training on Qx keeps the top eigenvalue", "argued", "probes", "probes", _kept),
    Claim("Training on Qx turns the eigenvector", "argued", "probes", "probes", _turned),
    Claim(
        "OPP beats no defence on MNIST",
        "gains of 16 and 25†",
        "mnist",
        "opp",
        lambda study: _defends(study, "OPP"),
    ),
    Claim(
        "Identical training leaves OPP its gain against transfer",
        "Figure 3, whose pair differs in training",
        "mnist",
        "opp",
        _trained_alike,
    ),
    Claim(
        "OPP halves the fooling ratio of EVS on MNIST", "0.44 and 0.54†", "mnist", "evs", _halves
    ),
    Claim(
        "OPP beats no defence on CIFAR-10",
        "gains of 24 and 13†",
        "cifar10",
        "cifar10",
        _defends_on_cifar,
    ),
    Claim(
        "OPP halves the fooling ratio of EVS on CIFAR-10",
        "0.51 and 0.63†",
        "cifar10",
        "cifar10",
        _halves_on_cifar,
    ),
    Claim(
        "More capacity buys back OPP's accuracy",
        "argued, for CIFAR-10",
        "probes",
        "probes",
        _capacity,
    ),
    Claim("Q is a key: without it, black-box attacks fail", "argued", "probes", "probes", _key),
    Claim("EVS lowers the input's top eigenvalue", "argued", "probes", "probes", _suppresses),
    Claim(
        "EVS makes a model more robust",
        "cited",
        "mnist",
        "evs",
        lambda study: _defends(study, "EVS"),
    ),
    Claim("EVS acts as label smoothing does", "cited", "probes", "probes", _is_smoothing),
    Claim("The eye misses a step of ε = 0.3", "judged by eye", "mnist", "ossa", lambda study: ()),
]
