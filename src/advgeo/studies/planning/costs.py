"""About how many seconds a stage takes: its count of passes, times the timed cost of one."""

import functools
from dataclasses import replace

from advgeo.evaluation.calibration import ETA_GRID
from advgeo.manifold.generator import Architecture
from advgeo.studies.dmat.calibration import Budgets, Eta
from advgeo.studies.dmat.models import TRAINING_STEPS, Defended
from advgeo.studies.dmat.scores import Distances, Latent, Pixel, Scored
from advgeo.studies.fisher_paper.attacked import APGD_TARGETS, Attacked, Trial
from advgeo.studies.fisher_paper.datasets import DATASETS
from advgeo.studies.fisher_paper.models import Model
from advgeo.studies.om_imagenet.editions import Projected
from advgeo.studies.om_imagenet.measurements import ROUTES, Judge, Race
from advgeo.studies.om_imagenet.networks import StyleGan, TrainedEncoder
from advgeo.studies.om_imagenet.own import OwnGenerator
from advgeo.studies.planning import speeds
from advgeo.studies.planning.needs import stock_of
from advgeo.studies.stage import Stage

SURVIVORS = 0.35  # the share of images that a long attack never breaks, and so never drops
BISECTIONS = 4


def seconds_for(stage: Stage) -> float:
    """0 for the stages that are small beside those that they build on."""
    passes: float
    if (stock := stock_of(stage)) is None:
        return 0
    match stage:
        case Model():
            return stage.recipe.epochs * stock.train * _fisher_costs(_any_seed(stage))[0]
        case Trial():
            effort = stage.effort
            steps = {
                "PGD": float(effort.steps),
                "APGD": effort.apgd_steps * APGD_TARGETS * SURVIVORS,
            }
            passes = sum(steps.get(column.attack, 3) for column in stage.columns())
            passes *= effort.queries / 2 if stage.queried else 1
            images = min(effort.samples, stock.test)
            return images * passes * _fisher_costs(_any_seed(stage.target))[1]
        case Attacked():
            return stock.test * len(stage.columns()) * _fisher_costs(_any_seed(stage.target))[1]
        case StyleGan(recipe=recipe) if recipe:
            return recipe.images * speeds.playing(stage.architecture, recipe)
        case TrainedEncoder(recipe=recipe):
            return 1.5 * recipe.rounds * recipe.steps * recipe.batch_size * _fit(stage.generator)
        case Projected(projector=projector):
            count = stock.test + ("train" in stage.splits) * stock.train * 1.05
            return count * projector.descent.steps * _fit(projector.generator)
        case Race():
            steps_in_all = len(ROUTES) * sum(stage.lengths) + stage.baseline_steps
            return stage.images * steps_in_all * _fit(stage.projector.generator)
        case Judge():
            return stage.recipe.epochs * stock.train * _judging(replace(stage, seed=0))
        case Defended():
            return stage.recipe.epochs * (stage.samples or stock.train) * _sample_cost(stage)
        case Eta():
            _, attack, draw = _dmat_costs(stage.baselines[0])
            return 2 * stage.samples * len(ETA_GRID) * stage.steps * (attack + draw)
        case Budgets():
            runs = 2 * stage.samples * 6 * (1 if stage.given else BISECTIONS)
            return runs * SURVIVORS * stage.steps * _dmat_costs(stage.baselines[0])[1]
        case Scored():
            return (stage.samples or stock.test) * SURVIVORS * _suite_cost(stage)
        case Distances():
            passes = 10 * SURVIVORS * stage.steps
            return (stage.samples or stock.test) * passes * _dmat_costs(stage.model)[1]
    return 0


def _any_seed(model: Model) -> Model:
    """One stage for all that differ in nothing that costs time."""
    return replace(model, seed=0, start=None, augmented=False)


@functools.cache
def _fisher_costs(stage: Model) -> tuple[float, float]:
    data = DATASETS[stage.dataset]
    model, shape = stage.untrained(), (len(data.mean), data.side, data.side)
    return speeds.training(model, shape, stage.recipe), speeds.attacking(model, shape)


def _architecture(generator: StyleGan | OwnGenerator) -> Architecture:
    assert isinstance(generator, StyleGan)  # a profile names no other
    return generator.architecture


def _fit(generator: StyleGan | OwnGenerator) -> float:
    """One step of projection."""
    drawing = speeds.drawing(_architecture(generator))
    return drawing + speeds.comparing(generator.perceptual, generator.image_size)


@functools.cache
def _judging(stage: Judge) -> float:
    return speeds.training(stage.untrained(), (3, *[stage.edition.size] * 2), stage.recipe)


def _dmat_costs(stage: Defended) -> tuple[float, float, float]:
    """Of a training pass, an attack's step, and the generator's part of a latent step."""
    plain = replace(stage, method="Normal", seed=0, epsilon=None, eta=None, beta=None)
    drawing = speeds.drawing(_architecture(stage.data.projector.generator))
    return *_classifier_costs(plain), drawing


@functools.cache
def _classifier_costs(stage: Defended) -> tuple[float, float]:
    model, shape = stage.untrained(), (3, stage.data.size, stage.data.size)
    return speeds.training(model, shape, stage.recipe), speeds.attacking(model, shape)


def _sample_cost(stage: Defended) -> float:
    update, attack, draw = _dmat_costs(stage)
    pixel, latent = stage.epsilon is not None, stage.eta is not None
    latent_steps = 1 if stage.method in ("OM-AT (FGSM)", "Random-latent") else TRAINING_STEPS
    views = max(1, pixel + latent + (stage.beta is not None))
    searches = pixel * TRAINING_STEPS * attack + latent * (latent_steps + 0.5) * (attack + draw)
    return views * update + searches


def _suite_cost(stage: Scored) -> float:
    _, attack, draw = _dmat_costs(stage.model)
    match stage.suite:
        case Pixel(steps=steps, apgd_steps=apgd):
            return (6 * steps + 10 * apgd if apgd else steps) * attack
        case Latent(steps=steps):
            return 3 * steps * (attack + draw)
        case unforeseen:
            return 6 * unforeseen.budgets.steps * attack
