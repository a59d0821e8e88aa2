"""What `test_together.py` runs in one process and in two. Each saves what it ends with."""

import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from advgeo import distributed, evaluate
from advgeo.attacks import FGSM, PGD
from advgeo.manifold import (
    Architecture,
    CurvatureDescent,
    EncoderRecipe,
    GanRecipe,
    Generator,
    LatentSpace,
    Objective,
    project,
    random_features,
    train_encoder,
    train_gan,
)
from advgeo.randomness import seeded
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store
from advgeo.training import AT, Recipe, train

ARCHITECTURE = Architecture((8, 8), 4, 1)
# The last batch has 3 samples, and is alone in its update.
RECIPE = Recipe(epochs=3, batch_size=10, learning_rate=0.1, accumulate=2, clip=1.0)


def network(*more):
    with seeded(0):
        return nn.Sequential(nn.Conv2d(3, 4, 3), *more, nn.Tanh(), nn.Flatten(), nn.Linear(144, 3))


def images(count=43):
    with seeded(1):
        return torch.rand(count, 3, 8, 8), torch.randint(3, (count,))


def trained(data, model=None, loss=None, recipe=RECIPE, **options):
    model = model or network()
    history = train(model, data, recipe, loss, device="cpu", progress=False, **options)
    return model.state_dict() | {"losses": torch.tensor(history.losses)}


def resumed(folder):
    calls = []

    def dying(x):
        calls.append(x)
        if len(calls) == 8:  # in the second epoch
            raise KeyboardInterrupt
        return x

    try:
        trained(images(), augment=dying, checkpoint=folder / "run.pt")
    except KeyboardInterrupt:
        return trained(images(), augment=dying, checkpoint=folder / "run.pt")


def verdicts(data):
    model, budgets = network(), torch.linspace(0, 0.01, len(images()[0]))
    attacks = {"PGD": PGD(0.004, steps=2), "FGSM": FGSM(budgets)}
    report = evaluate(model, data, attacks, batch_size=2)
    return {"clean": report.clean} | report.correct


def manifold():
    x = images(7)[0]
    recipe = GanRecipe(2, 2, 8, 0.01, r1_weight=1, half_life=10, r1_interval=2)
    learnt, _ = train_gan(x, ARCHITECTURE, recipe, device="cpu", progress=False)
    with seeded(0):
        fixed, objective = Generator(ARCHITECTURE).freeze(), Objective(random_features())
    encoder, _ = train_encoder(x, fixed, objective, EncoderRecipe((8, 8), 1, 2, 4), progress=False)
    space = LatentSpace(fixed, fixed.sample_latents(50))
    return {
        "gan": learnt.state_dict(),
        "encoder": encoder.state_dict(),
        "latents": project(x, space, objective, CurvatureDescent(2), progress=False),
    }


@dataclass(frozen=True)
class Counted(Stage):
    kind = "counted"

    def __str__(self):
        return "a count"

    def compute(self, store, scratch):
        return Output({"n": len(evaluate(network(), images(), {}).clean)})

    def recheck(self, store, record, full):
        raise NotImplementedError


def everything(folder):
    x, y = images()
    labelled = x, network()(x).argmax(1)
    shuffled = DataLoader(TensorDataset(x, y), 21, shuffle=True)  # ends with a batch of one
    record = Store(folder / "results", folder / "cache").record(Counted())
    return manifold() | {
        "plain": trained(images()),
        "adversarial": trained(images(), loss=AT(FGSM(0.1))),
        "loader": trained(shuffled),
        "resumed": resumed(folder),
        "batch norm": trained(images(), network(nn.BatchNorm2d(4)), AT(PGD(0.1, steps=2))),
        "verdicts": verdicts(labelled),
        "loader's verdicts": verdicts(DataLoader(TensorDataset(*labelled), 21)),
        "record": (record.metrics["n"], record.provenance["hardware"]),
    }


if __name__ == "__main__":
    with distributed.together():
        torch.save(everything(Path(sys.argv[1])), f"{sys.argv[1]}/{distributed.rank()}.pt")
