import pytest
import torch
from oracles import Wrapped, halfspace, labelled, linear, normed_network
from torch import nn
from torch.nn import functional as F

from advgeo.attacks import OMPGD, PGD
from advgeo.training import AT, DMAT, TRADES, Recipe


def test_at_and_dmat_are_the_worst_case_losses_of_a_linear_model(device):
    model, w, x, y, margins = halfspace((6,))
    model, x, y = model.to(device), x.to(device), y.to(device)
    pixel, latent = PGD(0.05, steps=10), OMPGD(Wrapped(nn.Identity(), lambda w: 2 * w), 0.1)
    off, on = (F.softplus(eps * w.abs().sum() - margins).mean() for eps in (0.05, 0.2))
    torch.testing.assert_close(AT(pixel)(model, x, y).cpu(), off)
    torch.testing.assert_close(AT(latent)(model, x, y, x / 2).cpu(), on)
    torch.testing.assert_close(DMAT(pixel, latent)(model, x, y, x / 2).cpu(), (off + on) / 2)


def test_trades_dmat_is_equation_4_on_the_boundary(device):
    # From p = (½, ½), moving the logit by t either way gives KL = log cosh(t / 2).
    model = linear(torch.tensor([[0.0, 0.0], [1.0, -3.0]]), torch.tensor([0.0, 1.0])).to(device)
    x, y = torch.full((5, 2), 0.5, device=device), torch.zeros(5, dtype=torch.long, device=device)
    pixel, latent = PGD(0.1, steps=10), OMPGD(nn.Identity(), 0.3, steps=10)
    clean, off, on = torch.tensor(2.0).log(), *torch.tensor([0.2, 0.6]).cosh().log()
    torch.testing.assert_close(TRADES(pixel, beta=6)(model, x, y).cpu(), clean + 6 * off)
    both = TRADES(pixel, latent, beta=2)(model, x, y, x)
    torch.testing.assert_close(both.cpu(), clean + 2 * (off + on))


@pytest.mark.filterwarnings("ignore::advgeo.MaskedGradientWarning")
@pytest.mark.parametrize("slope", [1.0, 4000.0], ids=["stays saturated", "flips"])
def test_trades_and_its_gradient_are_finite_at_logits_of_200(device, slope):
    model = linear(torch.tensor([[slope], [-slope]]), torch.tensor([200.0, -200.0])).to(device)
    x, y = torch.zeros(16, 1, device=device), torch.arange(16, device=device) % 2
    loss = TRADES(PGD(0.1, bounds=None), OMPGD(nn.Identity(), 0.1, bounds=None))(model, x, y, x)
    loss.backward()
    assert 200 <= loss < torch.inf
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


def test_only_the_updates_move_batch_norm_and_each_view_once(device):
    model = normed_network().to(device)
    x, y = labelled(model, 4, 3, 8, 8)
    norm = model.train()[0][1]
    before = int(norm.num_batches_tracked)
    DMAT(PGD(0.1, steps=3), OMPGD(nn.Identity(), 0.1, bounds=None, steps=3))(model, x, y, x)
    assert model.training
    assert norm.num_batches_tracked == before + 2


@pytest.mark.parametrize("epochs", [20, 5])
def test_the_cyclic_schedule_passes_through_the_authors_knots(epochs):
    recipe = Recipe(epochs, 64, 0.4, schedule="cyclic")
    rates = [recipe.rate_at(epoch * epochs / 20) for epoch in (0, 0.5, 1, 6, 12, 15, 20)]
    assert rates == pytest.approx([0, 0.2, 0.4, 0.04, 0.004, 0.0004, 0.0001])
