from dataclasses import replace

import pytest
import torch
from oracles import Wrapped, halfspace, labelled, linear, mlp
from torch.nn import functional as F

from advgeo import evaluate
from advgeo.attacks import APGD, PGD, Relative
from advgeo.attacks.apgd import _checkpoints

DUAL = {"linf": 1, "l2": 2}
ORDER = {"linf": torch.inf, "l2": 2}


@pytest.mark.parametrize("attack", [PGD, APGD])
@pytest.mark.parametrize("norm", ["linf", "l2"])
@pytest.mark.parametrize("shape", [(7,), (3, 4, 5)])
def test_the_boundary_of_a_linear_model_is_where_attacks_start_to_work(device, attack, norm, shape):
    model, w, x, y, margins = halfspace(shape)
    distances = margins / w.flatten().norm(DUAL[norm])
    model.to(device)
    assert attack(1.02 * distances, norm=norm, steps=30)(model, x, y).fooled.all()
    assert not attack(0.98 * distances, norm=norm, steps=30)(model, x, y).fooled.any()


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("attack", [PGD, APGD])
def test_results_are_within_budget(device, attack, seed):
    torch.manual_seed(seed)
    norm, shape = ("linf", "l2")[seed % 2], torch.randint(1, 6, (4,)).tolist()
    model = mlp(shape[1] * shape[2] * shape[3], 2 + seed).to(device)
    x, y = labelled(model, *shape)
    x, eps = (1.4 * x - 0.2).clamp(0, 1), torch.rand(len(x), device=device) ** 3
    inputs = attack(eps, norm=norm, steps=5, restarts=1 + seed % 3)(model, x, y).inputs
    assert ((inputs - x).flatten(1).norm(ORDER[norm], dim=1) <= eps + 1e-6).all()
    assert 0 <= inputs.min() <= inputs.max() <= 1


@pytest.mark.parametrize(
    "attack", [PGD(0.1, steps=3), PGD(0.1, steps=1, restarts=4), APGD(0.1, steps=5)], ids=repr
)
def test_perturb_gives_the_inputs_of_a_call(device, attack):
    model = mlp(12, 5).to(device)
    x, y = labelled(model, 20, 12)
    seeded = replace(attack, seed=0)
    assert torch.equal(seeded.perturb(model, x, y), seeded(model, x, y).inputs)


@pytest.mark.parametrize("attack", [PGD, APGD])
@pytest.mark.parametrize("norm", ["linf", "l2"])
def test_a_zero_budget_changes_nothing(attack, norm):
    model, _, x, y, _ = halfspace((5,))
    assert torch.equal(attack(0, norm=norm, steps=3)(model, x, y).inputs, x)


def test_a_call_returns_the_last_iterate_of_the_textbook_loop():
    model = mlp(10, 4).double()
    x, y = torch.rand(12, 10, dtype=torch.float64), torch.arange(12) % 4
    point = PGD(0.3, step_size=0, steps=1, seed=3)(model, x, y).inputs
    for _ in range(7):
        (gradient,) = torch.autograd.grad(F.cross_entropy(model(point.requires_grad_()), y), point)
        point = (point + 0.05 * gradient.sign()).clamp(x - 0.3, x + 0.3).clamp(0, 1).detach()
    torch.testing.assert_close(PGD(0.3, 0.05, 7, seed=3)(model, x, y).inputs, point)


def test_restarts_keep_the_best_run():
    model = Wrapped(mlp(4, 3), before=lambda x: (9 * x).sin())
    x, y = labelled(model, 64, 4)
    once, often = (PGD(0.4, steps=2, restarts=n, seed=0)(model, x, y) for n in (1, 6))
    losses = [F.cross_entropy(model(r.inputs), y, reduction="none") for r in (once, often)]
    assert (often.fooled >= once.fooled).all()
    assert (losses[1] >= losses[0])[often.fooled == once.fooled].all()
    assert losses[1].mean() > losses[0].mean()


def test_apgd_homes_in_on_a_peak_that_fixed_steps_overshoot():
    peak = torch.tensor([0.537, 0.421])

    def logits(x):
        distance = (x - peak).square().sum(1, keepdim=True)
        return torch.cat([2 + distance, 0 * distance], 1)

    model, x, y = (
        Wrapped(torch.nn.Identity(), logits),
        torch.full((8, 2), 0.5),
        torch.zeros(8).long(),
    )
    assert (APGD(0.4, objective="ce")(model, x, y).inputs - peak).abs().max() < 0.004


def test_apgd_reviews_its_step_on_croce_and_heins_schedule():
    assert list(_checkpoints(100)) == [22, 41, 57, 70, 80, 87, 93, 99]


def test_targeted_runs_reach_a_class_that_cross_entropy_is_blind_to():
    # Class 1 is the runner-up but can never win. Class 2 is far behind, but wins in a corner.
    weight = torch.tensor([[0.0], [-0.1], [200.0], [0.0]]).expand(4, 20) / 20
    model = linear(weight, torch.tensor([0.0, -1.0, -198.0, -300.0]))
    x, y = torch.full((4, 20), 0.5), torch.zeros(4).long()
    assert not APGD(0.5, steps=10, objective="ce")(model, x, y).fooled.any()
    assert APGD(0.5, steps=10)(model, x, y).fooled.all()


def test_the_kl_objective_moves_along_the_normal_whatever_the_label():
    model, w, x, y, _ = halfspace((6,))
    attack = PGD(0.1, steps=20, objective="kl", seed=0)
    inputs = attack(model, x, y).inputs
    torch.testing.assert_close(((inputs - x) @ w).abs(), 0.1 * w.abs().sum().expand(len(x)))
    assert torch.equal(inputs, attack(model, x, 1 - y).inputs)


def test_a_confident_model_is_not_robust_for_that(device):
    model, w, x, y, margins = halfspace((20,))
    confident = Wrapped(model, after=lambda z: 1e6 * z).to(device)
    attack = PGD(1.05 * margins / w.abs().sum(), steps=10)
    assert not evaluate(confident, (x, y), {"PGD": attack}).correct["PGD"].any()


def test_a_relative_budget_means_l2():
    model, _, x, y, _ = halfspace((30,))
    delta = PGD(Relative(0.05))(model, x, y).inputs - x
    torch.testing.assert_close(delta.norm(dim=1), 0.05 * x.norm(dim=1))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"eps": -0.1}, "eps must be finite and not negative"),
        ({"eps": float("nan")}, "eps"),
        ({"eps": "4/255"}, "eps must be a number"),
        ({"eps": 0.1, "steps": 0}, "steps"),
        ({"eps": 0.1, "norm": "L1"}, "norm must be one of"),
        ({"eps": 0.1, "objective": "hinge"}, "objective"),
        ({"eps": Relative(0.1), "norm": "linf"}, "L2"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        PGD(**settings)
