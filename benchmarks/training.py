"""An epoch of adversarial training, against a plain loop around torchattacks' PGD."""

import copy

import torch
import torchattacks
from torch.nn import functional as F

from advgeo import evaluate
from advgeo.attacks import PGD
from advgeo.training import AT, Recipe, train
from benchmarks import subjects
from benchmarks.timing import Row, elapsed, race, times

RECIPE = Recipe(1, 64, 5e-4, schedule="constant", optimizer="adam")
EPS = 8 / 255
MOST_WEAKER = 0.03  # allows for the two loops' different random draws


def plain_loop(model, x, y):
    optimizer = RECIPE.optimizer_for(model.parameters())
    attack = torchattacks.PGD(model, EPS, EPS / 4, steps=5)
    for rows in torch.randperm(len(x)).split(RECIPE.batch_size):
        inputs = attack(x[rows], y[rows])  # it switches the model to eval mode and back
        optimizer.zero_grad()
        F.cross_entropy(model.train()(inputs), y[rows]).backward()
        optimizer.step()
    return model.eval()


def our_loop(model, x, y):
    train(model, (x, y), RECIPE, AT(PGD(EPS, EPS / 4, steps=5)), progress=False)
    return model


def epoch():
    """Both fine-tune the same network on 4,000 images, and are then scored by PGD-20."""
    case = subjects.small_resnet()
    x, y = (part.to(case.x.device) for part in subjects.enlarged_digits("train"))

    def rival(loop):
        return lambda: loop(copy.deepcopy(case.model).requires_grad_(), x, y)

    seconds, models = race(peer=rival(plain_loop), ours=rival(our_loop))
    attacks = {"PGD": PGD(EPS, steps=20)}
    theirs, ours = (
        evaluate(model, (case.x, case.y), attacks, progress=False).correct["PGD"].float().mean()
        for model in models.values()
    )
    ratio = seconds["peer"] / seconds["ours"]
    cells = {
        "Model": case.name,
        "Plain loop": f"{elapsed(seconds['peer'])}, {theirs:.1%} robust",
        "advgeo": f"{elapsed(seconds['ours'])}, {ours:.1%} robust",
        "Ratio": times(ratio),
        "Floor": "1.3×",
    }
    yield Row(cells, ratio >= 1.3 and bool(ours >= theirs - MOST_WEAKER))
