import math

import pytest
import torch
from torch import nn

from advgeo.attacks import PGD
from advgeo.evaluation import calibrate_latent, calibrate_unforeseen


@pytest.fixture
def line():
    """Two classes of 8 px images, either side of a mean brightness of one half."""
    linear = nn.Linear(192, 2)
    linear.weight.data = torch.tensor([[-1.0], [1.0]]).expand(2, 192) / 192
    linear.bias.data = torch.tensor([0.5, -0.5])
    x = torch.linspace(0.501, 0.55, 50).view(-1, 1, 1, 1).repeat(1, 3, 8, 8)
    return nn.Sequential(nn.Flatten(), linear), x, torch.ones(50, dtype=torch.long)


def test_eta_is_the_last_rung_within_the_projections_error(line):
    model, x, y = line  # with g the identity, a latent step of η moves every pixel by η
    error = -20 * math.log10(0.1)
    fit = calibrate_latent(
        [model], nn.Identity(), (x, y, x), sigma=0.5, projection_psnr=error, steps=8
    )
    assert (fit.eta, fit.sigmas) == (0.08, 0.16)


def test_the_l2_budget_matches_the_reference_to_within_a_rung(line):
    model, x, y = line  # an L∞ step of ε along the weights has length ε √192
    fit = calibrate_unforeseen([model], (x, y), PGD(0.02, steps=8), steps=10)
    assert 2**-0.3 < fit.budgets["L2"] / (0.02 * math.sqrt(192)) < 2**0.3
