"""No shortcut may move accuracy under attack by more than half a point."""

import pytest
import torch
from oracles import Wrapped, labelled, normed_network
from torch import nn
from torch.nn import functional as F

from advgeo import evaluate
from advgeo.attacks import PGD
from advgeo.data import bundled_mnist
from advgeo.device import full_precision
from advgeo.models import SmallResNet
from advgeo.randomness import seeded
from advgeo.shortcuts import sizing, twin
from advgeo.shortcuts.dense import DenseConv, is_unpadded
from advgeo.shortcuts.stem import ThinConv, is_thin
from advgeo.subject import Subject
from advgeo.training import Recipe, train

ATTACK = PGD(0.03, step_size=0.01, steps=10, seed=0)


def small(x):
    return F.adaptive_avg_pool2d(x, 10)


@pytest.fixture(scope="module")
def trained():
    (x, y), (test_x, test_y) = bundled_mnist("train"), bundled_mnist("test")
    with seeded(0):
        model = SmallResNet(widths=(16, 16), channels=1)
    train(model, (small(x), y), Recipe(2, 50, 0.05), progress=False)
    return model, small(test_x), test_y


@pytest.fixture(scope="module")
def plain_verdicts(trained):
    """Every iterate of every sample, judged by the model itself, with no shortcut."""
    model, x, y = trained
    x, y = (part.to(model[-1].weight.device) for part in (x, y))
    right = model(x).argmax(1) == y
    point = PGD(0.03, step_size=0, steps=1, seed=0)(model, x, y).inputs
    for _ in range(ATTACK.steps + 1):
        logits = model(point.requires_grad_())
        right &= logits.argmax(1) == y
        (gradient,) = torch.autograd.grad(F.cross_entropy(logits, y), point)
        point = (point + 0.01 * gradient.sign()).clamp(x - 0.03, x + 0.03).clamp(0, 1).detach()
    assert 0.1 < right.float().mean() < 0.9
    return right.cpu()


@pytest.mark.parametrize(
    ("twinned", "bfloat16", "batch_size"),
    [(False, False, None), (False, False, 37), (True, False, None), (True, True, None)],
    ids=["dropping", "small batches", "folded, channels last", "bfloat16"],
)
def test_verdicts_hold(monkeypatch, trained, plain_verdicts, twinned, bfloat16, batch_size):
    monkeypatch.setattr(sizing, "worth_a_twin", lambda *sizes: twinned)
    monkeypatch.setattr(twin, "has_fast_bfloat16", lambda device: bfloat16)
    model, x, y = trained
    right = evaluate(model, (x, y), {"PGD": ATTACK}, batch_size=batch_size).correct["PGD"]
    assert (right != plain_verdicts).float().mean() <= 0.005


def norms_in_exact_twin(model, x):
    """How many batch norms the twin still runs, once it is known to compute the same."""
    subject = Subject(model, x)
    network = subject.network(10**9, exact=True)
    assert network is not subject
    x = x.to(subject.device).requires_grad_()
    with full_precision():
        ours, theirs = network(x), model(x)
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(*(torch.autograd.grad(z.sum(), x)[0] for z in (ours, theirs)))
    calls = []
    with nn.modules.module.register_module_forward_pre_hook(lambda part, _: calls.append(part)):
        network(x)
    return sum(isinstance(part, nn.BatchNorm2d) for part in calls)


def test_every_batch_norm_of_a_resnet_is_folded(device):
    assert norms_in_exact_twin(normed_network().to(device), torch.rand(2, 3, 8, 8)) == 0


class Wiring(nn.Module):
    def __init__(self, wire):
        super().__init__()
        self.conv, self.norm, self.wire = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), wire
        self.norm.running_var.fill_(1.001)  # too slight a change for any tolerance to notice

    def forward(self, x):
        return self.wire(self.conv, self.norm, x).flatten(1)


@pytest.mark.parametrize(
    "wire",
    [
        lambda conv, norm, x: conv(norm(conv(x))),
        lambda conv, norm, x: norm(features := conv(x)) + features,
        lambda conv, norm, x: norm(conv(x).relu_()),
    ],
    ids=["shared convolution", "skip connection", "in-place step between"],
)
def test_a_norm_that_cannot_be_folded_stays(wire):
    assert norms_in_exact_twin(Wiring(wire).eval(), torch.rand(2, 3, 4, 4)) == 1


def test_a_norm_with_a_hook_stays():
    model = normed_network()
    model[0][1].register_forward_hook(lambda module, inputs, output: -output)
    assert norms_in_exact_twin(model, torch.rand(2, 3, 8, 8)) == 1


@pytest.mark.parametrize("seed", range(30))
def test_the_thin_convolutions_gradient_is_torchs(seed):
    torch.manual_seed(seed)
    size, (height, width) = 3 + seed % 5, torch.randint(7, 20, (2,)).tolist()
    conv = nn.Conv2d(1 + seed % 3, 5, size, 1 + seed % 2, int(torch.randint(size, ())))
    conv.double().requires_grad_(False)
    assert is_thin(conv)
    x = torch.randn(2, conv.in_channels, height, width, dtype=torch.float64, requires_grad=True)
    cotangent = torch.randn_like(conv(x))
    pulled = [torch.autograd.grad(layer(x), x, cotangent)[0] for layer in (ThinConv(conv), conv)]
    torch.testing.assert_close(*pulled)


@pytest.mark.parametrize("size", [(4, 3), (4, 5), (3, 4)])
def test_a_convolution_as_a_matrix_product_is_torchs(size):
    conv = nn.Conv2d(5, 7, (4, 3) if size[0] == 4 else (2, 2), stride=2).double()
    assert is_unpadded(conv)
    x = torch.randn(2, 5, *size, dtype=torch.float64)
    torch.testing.assert_close(DenseConv(conv)(x), conv(x))


def test_a_stand_in_that_cries_wolf_breaks_nothing(monkeypatch):
    model = normed_network()
    x, y = labelled(model, 8, 3, 8, 8)
    liar = Wrapped(model, after=lambda z: -z)
    monkeypatch.setattr(Subject, "network", lambda *_, **__: liar)
    assert evaluate(model, (x, y), {"PGD": PGD(1e-6, steps=6)}).correct["PGD"].all()


def test_a_threat_model_that_overspends_is_stopped():
    class Greedy(PGD):
        def project(self, variable, scene):
            return variable

    model = normed_network()
    with pytest.raises(RuntimeError, match="left its budget"):
        evaluate(model, labelled(model, 4, 3, 8, 8), {"greedy": Greedy(0.01, 0.01, 5)})


def test_a_frozen_layers_scaled_weights_are_not_charged_to_each_sample():
    weight, sample = torch.randn(100, 100), torch.randn(1, 100, requires_grad=True)
    _, kept = sizing.measured(lambda x: (x @ (2 * weight)).tanh(), sample)
    assert kept == 2 * sample.nbytes  # itself and the tanh's output
