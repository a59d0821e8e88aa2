"""Tensors on the wrong device, caught without a GPU.

Models and threat models run on the meta device, where a stray CPU tensor is an error. Whole attacks
and losses read values, which meta tensors lack. So they run on the CPU with meta as the default
device, where a tensor made without naming its device is the error.
"""

import inspect
from contextlib import nullcontext

import pytest
import torch
from torch import nn

from advgeo import attacks, evaluate, fisher, models, training
from advgeo.attacks import OMOSSA, OMPGD, PGD
from advgeo.attacks.ascent import Slope
from advgeo.attacks.iterative import Iterative
from advgeo.attacks.scene import Scene
from advgeo.data import Augmentation
from advgeo.manifold import Architecture, Generator, Objective, random_features
from advgeo.manifold.augment import augment, shift_and_mirror
from advgeo.manifold.discriminator import Discriminator
from advgeo.manifold.encoder import Encoder
from advgeo.training import AT, DMAT, EVS, TRADES, CrossEntropy, TracePenalty

SHAPE, LATENTS = (4, 3, 8, 8), (4, 4, 4)


def generator():
    return Generator(Architecture((8, 8), 4, 1)).freeze()


MODULES = {
    "LeNet5": (models.LeNet5, (2, 1, 28, 28)),
    "SmallResNet": (models.SmallResNet, SHAPE),
    "cifar_mobilenet": (lambda: models.cifar_mobilenet(width=0.1), SHAPE),
    "Classifier": (lambda: models.Classifier(nn.Flatten()), SHAPE),
    "Normalize": (lambda: models.Normalize(0.5, 0.5), SHAPE),
    "OPP": (lambda: models.OPP(8, 3), SHAPE),
    "Ensemble": (lambda: models.Ensemble([models.SmallResNet()]), SHAPE),
    "PullBack": (lambda: models.PullBack(models.SmallResNet(), generator()), LATENTS),
    "Encoder": (lambda: Encoder(generator(), (8, 8)), SHAPE),
    "Discriminator": (lambda: Discriminator((8, 8)), SHAPE),
}
KINDS = [
    kind
    for _, kind in inspect.getmembers(attacks, inspect.isclass)
    if issubclass(kind, attacks.Attack) and not inspect.isabstract(kind)
]
LOSSES = {
    "CrossEntropy": lambda g: CrossEntropy(),
    "EVS": lambda g: EVS(0.1),
    "TracePenalty": lambda g: TracePenalty(0.1),
    "AT": lambda g: AT(attack_of(PGD, g)),
    "DMAT": lambda g: DMAT(attack_of(PGD, g), attack_of(OMPGD, g)),
    "TRADES": lambda g: TRADES(attack_of(PGD, g), attack_of(OMPGD, g)),
}


def attack_of(kind, g):
    takes_steps = "steps" in inspect.signature(kind).parameters
    first = [g] if issubclass(kind, OMPGD | OMOSSA) else []
    return kind(*first, 0.05, **{"steps": 2} if takes_steps else {})


@pytest.fixture
def world():
    g = generator()
    w = g.sample_latents(4)
    model = models.SmallResNet(widths=(4,)).eval()
    return g, model, g(w), model(g(w)).argmax(1), w


@pytest.fixture
def _meta_allowances(monkeypatch):
    """The meta device has no autocast, and no values for the checks at the door to read."""
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    truth = torch.Tensor.__bool__
    monkeypatch.setattr(torch.Tensor, "__bool__", lambda tensor: tensor.is_meta or truth(tensor))
    monkeypatch.setattr(torch.Tensor, "__float__", lambda _: 1.0)
    monkeypatch.setattr(OMPGD, "check_generator", lambda *_: None)


def test_nothing_public_is_left_out():
    assert set(models.__all__) - set(MODULES) == {"haar_orthogonal"}
    assert set(training.__all__) - set(LOSSES) <= {"train", "Recipe", "History", "Checkpoint"}


@pytest.mark.usefixtures("_meta_allowances")
@pytest.mark.parametrize("name", MODULES)
def test_models(name):
    build, shape = MODULES[name]
    x = torch.zeros(shape, device="meta", requires_grad=True)
    build().to("meta")(x).sum().backward()
    assert x.grad.is_meta


@pytest.mark.usefixtures("_meta_allowances")
@pytest.mark.parametrize("kind", [kind for kind in KINDS if issubclass(kind, Iterative)])
def test_threat_models(kind):
    threat, x = attack_of(kind, generator().to("meta")), torch.zeros(SHAPE, device="meta")
    each, bounds = x.new_ones(4), (x.new_zeros(()), x.new_ones(()))
    logits, latents = x.new_zeros(4, 10), x.new_zeros(LATENTS)
    scene = Scene(x, each.long(), logits, torch.arange(4), each, each, bounds, 0, latents)
    variable = threat.project(threat.start(scene, scene.draws()), scene).requires_grad_()
    (gradient,) = torch.autograd.grad(threat.render(variable, scene).sum(), variable)
    moved = threat.step(variable.detach(), Slope(gradient, each, each.bool()), scene, 0)
    assert threat.within_budget(threat.project(moved, scene), scene).is_meta


@pytest.mark.parametrize("kind", KINDS)
def test_whole_attacks(kind, world):
    g, model, *data = world
    attack = attack_of(kind, g)
    expected = evaluate(model, data, {"it": attack}).correct["it"]
    with torch.device("meta"):
        assert torch.equal(evaluate(model, data, {"it": attack}).correct["it"], expected)
        assert attack(model, *data).inputs.is_cpu


@pytest.mark.parametrize("name", LOSSES)
def test_losses(name, world):
    g, model, *data = world
    with torch.device("meta"):
        LOSSES[name](g)(model.train(), *data).backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_spectra_augmentation_and_the_projections_loss(world):
    _, model, x, *_ = world
    objective = Objective(random_features())
    with torch.device("meta"):
        results = [*fisher.spectrum(model, x), fisher.trace(model, x), fisher.matvec(model, x, x)]
        results += [Augmentation()(x), augment(x), shift_and_mirror(x), objective.towards(x)(x)]
    assert all(result.isfinite().all() for result in results)


def test_both_ways_catch_a_tensor_that_names_no_device():
    def careless(x):
        return x + torch.ones(3)

    with pytest.raises(RuntimeError, match="device"):
        careless(torch.ones(3, device="meta"))
    x = torch.ones(3)
    with torch.device("meta"), pytest.raises(RuntimeError, match="device"):
        careless(x)
