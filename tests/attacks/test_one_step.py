import pytest
import torch
from oracles import dense_fisher, halfspace, labelled, mlp
from torch.nn import functional as F

from advgeo.attacks import FGM, FGSM, OSSA, Noise, Relative


def towards_boundary(w, y):
    return (1 - 2 * y).view(-1, 1, 1, 1) * w


def test_fgsm_is_the_sign_of_a_linear_models_normal(device):
    model, w, x, y, margins = halfspace((3, 4, 5))
    result = FGSM(eps=0.003)(model.to(device), x, y)
    torch.testing.assert_close(result.inputs, x + 0.003 * towards_boundary(w, y).sign())
    assert torch.equal(result.fooled, margins / w.abs().sum() < 0.003)
    assert 0 < result.fooled.sum() < len(x)


@pytest.mark.parametrize("attack", [OSSA, FGM])
def test_l2_attacks_follow_a_linear_models_normal(device, attack):
    model, w, x, y, margins = halfspace((3, 4, 5))
    result = attack(eps=0.02)(model.to(device), x, y)
    torch.testing.assert_close(result.inputs, x + 0.02 * towards_boundary(w, y) / w.norm())
    assert torch.equal(result.fooled, margins / w.norm() < 0.02)


@pytest.mark.parametrize("attack", [FGSM, OSSA, FGM, Noise])
def test_a_relative_budget_is_a_share_of_each_length(device, attack):
    x, y = 5 * torch.randn(6, 10), torch.arange(6) % 3
    delta = attack(Relative(0.3), bounds=None)(mlp(10, 3).to(device), x, y).inputs - x
    torch.testing.assert_close(delta.norm(dim=1), 0.3 * x.norm(dim=1))


def test_ossa_takes_the_eigenvector_with_the_larger_loss():
    model = mlp(8, 5).double()
    x, y = torch.randn(20, 8, dtype=torch.float64), torch.arange(20) % 5
    delta = OSSA(eps=2.0, bounds=None)(model, x, y).inputs - x
    vectors = torch.stack([torch.linalg.eigh(dense_fisher(model, s))[1][:, -1] for s in x])
    assert torch.cosine_similarity(delta, vectors).abs().min() > 1 - 1e-9
    taken, other = (F.cross_entropy(model(x + s * delta), y, reduction="none") for s in (1, -1))
    assert (taken >= other).all()


def test_fgsm_agrees_with_the_gradient_of_cross_entropy(device):
    model = mlp(12, 4).to(device)
    x, y = labelled(model, 9, 12)
    (gradient,) = torch.autograd.grad(F.cross_entropy(model(x.requires_grad_()), y), x)
    expected = (x + 0.2 * gradient.sign()).clamp(0, 1)
    torch.testing.assert_close(FGSM(0.2)(model, x, y).inputs, expected)


def test_bounds_may_differ_by_channel():
    model, _, x, y, _ = halfspace((2, 4, 4))
    inputs = FGSM(5.0, bounds=([0, -1], [1, 2]))(model, x, y).inputs
    assert inputs[:, 0].unique().tolist() == [0, 1]
    assert inputs[:, 1].unique().tolist() == [-1, 2]
