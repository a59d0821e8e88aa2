import math

import pytest
import torch
from torch import nn

from advgeo.training import EVS


def test_evs_is_equation_17(device):
    logits = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.1, 0.8]], device=device).log()
    expected = -(math.log(0.5) + math.log(0.8)) / 2 + 0.1 * (10 + 21.25) / 2
    loss = EVS(mu=0.1)(nn.Identity(), logits, torch.tensor([0, 2], device=device))
    assert loss.item() == pytest.approx(expected, rel=1e-5)


def test_evs_stays_finite_when_saturated(device):
    logits = torch.tensor([[200.0, -200.0]], device=device, requires_grad=True)
    loss = EVS(mu=0.002)(nn.Identity(), logits, torch.tensor([1], device=device))
    loss.backward()
    assert loss.item() == pytest.approx(400 + 0.002 * 1001)
    assert logits.grad.flatten().tolist() == pytest.approx([1, -1], abs=1e-5)


def test_a_negative_mu_is_refused():
    with pytest.raises(ValueError, match="mu"):
        EVS(mu=-1)
