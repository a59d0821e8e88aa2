"""Every Python call at four sizes, to show what it costs and that the cost grows with the job.

The networks are untrained, since a call runs every step whatever they answer.
"""

import functools
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from advgeo import attacks, evaluate, fisher, manifold
from advgeo.data import Augmentation
from advgeo.device import default_device
from advgeo.manifold.gan import Gan
from advgeo.models import Classifier, SmallResNet
from advgeo.randomness import seeded
from advgeo.training import AT, DMAT, EVS, TRADES, CrossEntropy, TracePenalty
from benchmarks.timing import Row, elapsed, race, times

SIZES = (4, 32), (40, 32), (400, 32), (4, 256)  # images, and their side
STEPS, EPS = 5, 4 / 255
MOST_GROWTH = 20  # for ten times the images: a batch that cannot be split outgrows the cache
SECONDS_A_CELL = 0.6


class Job(NamedTuple):
    model: nn.Module
    generator: manifold.Generator
    x: Tensor
    y: Tensor
    w: Tensor


@functools.cache
def job_of(count, side):
    widths = (96, 48, 32, 24, 16, 16, 16)[: side.bit_length() - 2]
    with seeded(0):
        model = Classifier(SmallResNet(widths=(24, 48, 96))).to(default_device()).eval()
        generator = manifold.Generator(manifold.Architecture(widths, 48, 2)).freeze()
    w = generator.to(default_device()).sample_latents(count)
    x = generator(w)
    return Job(model, generator, x, model(x).argmax(1), w)


def _attack(make):
    return lambda job: partial(make(job.generator), job.model, job.x, job.y, job.w)


def _loss(make):
    def prepare(job):
        loss = make(attacks.PGD(EPS, steps=STEPS), attacks.OMPGD(job.generator, 0.02, steps=STEPS))
        return lambda: loss(job.model, job.x, job.y, job.w).backward()

    return prepare


def _gan_step(job):
    recipe = manifold.GanRecipe(1, 1, len(job.x), 0.002, 1, 1000)
    return partial(Gan(job.generator.architecture, recipe, job.x.device).step, job.x, False)


def _projection(job):
    space = manifold.LatentSpace(job.generator, job.generator.sample_latents(16))
    parts = space, manifold.Objective(manifold.random_features()), manifold.CurvatureDescent(STEPS)
    return partial(manifold.project, job.x, *parts, progress=False)


def _evaluation(job):
    return partial(evaluate, job.model, (job.x, job.y), {}, progress=False)


ITERATIVE = attacks.PGD, attacks.Fog, attacks.Snow, attacks.Gabor, attacks.Elastic, attacks.JPEG
CALLS = {
    "`evaluate`, no attack": _evaluation,
    "`fisher.spectrum`": lambda job: partial(fisher.spectrum, job.model, job.x),
    "`fisher.trace`": lambda job: partial(fisher.trace, job.model, job.x),
    "`fisher.matvec`": lambda job: partial(fisher.matvec, job.model, job.x, torch.ones_like(job.x)),
    "`FGSM`": _attack(lambda _: attacks.FGSM(EPS)),
    "`OSSA`": _attack(lambda _: attacks.OSSA(0.5)),
    **{f"`{k.__name__}`": _attack(lambda _, k=k: k(EPS, steps=STEPS)) for k in ITERATIVE},
    "`APGD`, one run": _attack(lambda _: attacks.APGD(EPS, steps=STEPS, objective="ce")),
    "`OMPGD`": _attack(lambda generator: attacks.OMPGD(generator, 0.02, steps=STEPS)),
    "`OMOSSA`": _attack(lambda generator: attacks.OMOSSA(generator, 0.5)),
    "`CrossEntropy`": _loss(lambda *_: CrossEntropy()),
    "`EVS`": _loss(lambda *_: EVS(0.002)),
    "`TracePenalty`": _loss(lambda *_: TracePenalty(0.002)),
    "`AT`": _loss(lambda pixel, _: AT(pixel)),
    "`DMAT`": _loss(DMAT),
    "`TRADES`": _loss(lambda pixel, _: TRADES(pixel)),
    "TRADES-DMAT": _loss(TRADES),
    "`Augmentation`": lambda job: partial(Augmentation(), job.x),
    "A GAN step": _gan_step,
    "`project`": _projection,
}


def every_call():
    for name, prepare in CALLS.items():
        rivals = {f"{n} at {side}\N{NBSP}px": prepare(job_of(n, side)) for n, side in SIZES}
        seconds, _ = race(SECONDS_A_CELL, **rivals)
        _, usual, tenfold, _ = seconds.values()
        cells = {"Call": name} | {size: elapsed(taken) for size, taken in seconds.items()}
        yield Row(cells | {"Growth": times(tenfold / usual)}, tenfold <= MOST_GROWTH * usual)
