import pytest
import torch
from oracles import halfspace

from advgeo.attacks import FGSM, OSSA, PGD, Relative, smallest_budget


@pytest.mark.parametrize("attack", [FGSM(0.02), PGD(0.02, step_size=0.005, steps=10)])
def test_the_search_finds_a_linear_models_distance(device, attack):
    model, w, x, y, margins = halfspace((3, 4, 4))
    found = smallest_budget(attack, model.to(device), x, y, halvings=10, batch_size=1)
    gaps = found.eps - margins / w.abs().sum()
    assert -1e-6 <= gaps.min() <= gaps.max() <= 0.02 / 2**10 + 1e-6
    assert (model.cpu()(found.inputs).argmax(1) != y).all()
    assert ((found.inputs - x).abs().amax((1, 2, 3)) <= found.eps + 1e-6).all()


def test_relative_budgets_come_back_as_ratios():
    model, w, x, y, margins = halfspace((30,))
    found = smallest_budget(OSSA(Relative(0.1)), model, x, y, halvings=12)
    torch.testing.assert_close(found.eps, margins / w.norm() / x.norm(dim=1), atol=3e-5, rtol=0)


def test_misread_samples_need_nothing_and_unbroken_ones_infinity():
    model, _, x, y, _ = halfspace((30,), samples=2)
    y[0] = 1 - y[0]
    found = smallest_budget(PGD(1e-7, steps=2), model, x, y)
    assert found.eps.tolist() == [0, torch.inf]
    assert torch.equal(found.inputs, x)
