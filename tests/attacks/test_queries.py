import pytest
import torch
from oracles import Wrapped, halfspace, labelled, normed_network

from advgeo import evaluate
from advgeo.attacks import FGM, PGD, QueriesOnly
from advgeo.models import Ensemble


def test_the_estimate_tends_to_the_gradient_at_its_own_scale(device):
    model, w, x, _, _ = halfspace((6,))
    x = x.to(device).requires_grad_()
    logits = QueriesOnly(model.to(device), queries=4000)(x)
    (estimate,) = torch.autograd.grad(logits[:, 1].sum(), x)
    assert (estimate.cpu() - w).norm(dim=1).max() < 0.15 * w.norm()


def test_queries_break_a_model_with_no_gradient_just_beyond_its_boundary():
    model, w, x, y, margins = halfspace((10,))
    hidden = QueriesOnly(Wrapped(model, after=torch.Tensor.detach))
    attacks = {
        name: PGD(share * margins / w.norm(), norm="l2", steps=30, bounds=None)
        for name, share in (("above", 1.1), ("below", 0.99))
    }
    assert evaluate(hidden, (x, y), attacks).to_frame()["accuracy"].tolist() == [0, 1]


def test_a_gradient_costs_the_stated_number_of_queries():
    model, _, x, _, _ = halfspace((6,))
    calls = []
    model.register_forward_hook(lambda *_: calls.append(1))
    QueriesOnly(model, queries=20)(x.requires_grad_()).sum().backward()
    assert len(calls) == 1 + 20


def test_the_shortcuts_leave_the_differences_their_precision():
    model = normed_network()
    x, y = labelled(model, 64, 3, 8, 8)
    settings = {"eps": 0.01, "step_size": 1.0, "steps": 4, "norm": "l2", "bounds": None}
    found = PGD(**settings)(QueriesOnly(model, 192, sigma=1e-3), x, y).inputs - x
    exact = FGM(0.01, bounds=None)(model, x, y).inputs - x
    cosine = torch.cosine_similarity(found.flatten(1), exact.flatten(1)).mean()
    assert cosine == pytest.approx((96 / (96 + 192)) ** 0.5, abs=0.1)


def test_an_ensemble_of_linear_models_is_attacked_along_their_mean():
    (first, a, x, _, _), (second, b, _, _, _) = halfspace((6,)), halfspace((6,))
    y = torch.zeros(len(x), dtype=torch.long)
    steps = FGM(0.1, bounds=None)(Ensemble([first, second]), x, y).inputs - x
    torch.testing.assert_close(steps, (0.1 * (a + b) / (a + b).norm()).expand_as(x))


@pytest.mark.parametrize(("name", "value"), [("queries", 1), ("sigma", 0), ("sigma", -1)])
def test_impossible_settings_are_named(name, value):
    with pytest.raises(ValueError, match=name):
        QueriesOnly(torch.nn.Identity(), **{name: value})


def test_a_seed_governs_the_queries_too():
    model, _, x, y, _ = halfspace((6,))
    attack, oracle = PGD(0.1, steps=2, norm="l2", seed=0), QueriesOnly(model, queries=4)
    assert torch.equal(attack(oracle, x, y).inputs, attack(oracle, x, y).inputs)
