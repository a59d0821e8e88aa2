from dataclasses import replace

import pytest
import torch
from torch import nn

from advgeo.manifold.descent import CurvatureDescent, NoisyAdam, _GrowingMetric
from advgeo.manifold.space import LatentSpace

DESCENT = CurvatureDescent(100, 0.15, momentum=0.8, damping=0.1, stiffening=3, latent_penalty=0)


@pytest.fixture
def matrix(device):
    """The Jacobian of a linear generator whose singular values run from 1 to 1/30."""
    left, _, right = torch.linalg.svd(torch.randn(48, 12), full_matrices=False)
    return (left * torch.logspace(0, -1.5, 12) @ right).to(device)


@pytest.fixture
def space(matrix):
    linear = nn.Linear(12, 48, bias=False)
    linear.weight.data = matrix
    return LatentSpace(nn.Sequential(linear, nn.Unflatten(1, (3, 4, 4))), torch.randn(4000, 12))


def least_squares(matrix, targets):
    return lambda latents: (latents @ matrix.T - targets) @ matrix


@pytest.mark.parametrize("descent", [DESCENT, NoisyAdam()], ids=["ours", "authors"])
def test_it_finds_the_least_squares_solution(descent, matrix, space):
    targets = torch.randn(5, 12).to(matrix) @ matrix.T + 0.01 * torch.randn(5, 48).to(matrix)
    found = descent(least_squares(matrix, targets), torch.zeros(5, 12).to(matrix), space)
    torch.testing.assert_close(found, targets @ matrix.pinverse().T, atol=0.1, rtol=0)


def test_the_latent_penalty_gives_ridge_regression(matrix, space):
    targets = torch.randn(5, 12).to(matrix) @ matrix.T
    descent = replace(DESCENT, latent_penalty=0.6)
    found = descent(least_squares(matrix, targets), torch.zeros(5, 12).to(matrix), space)
    ridge = 2 * 0.6 / (12 * space.sigma**2)
    normal = matrix.T @ matrix + ridge * torch.eye(12).to(matrix)
    expected = (targets @ matrix + ridge * space.mean) @ normal.inverse()
    torch.testing.assert_close(found, expected, atol=0.02, rtol=0)


@pytest.mark.parametrize("descent", [DESCENT, NoisyAdam(10)], ids=["ours", "authors"])
def test_a_flat_loss_leaves_the_start_alone(descent, space):
    start = space.typical[:3]
    assert torch.equal(descent(torch.zeros_like, start, space), start)


def test_the_authors_rate_rises_holds_and_falls():
    rates = [NoisyAdam().rate_at(done) for done in (0, 0.025, 0.05, 0.75, 0.875, 1)]
    assert rates == pytest.approx([0, 0.05, 0.1, 0.1, 0.05, 0])


def test_the_growing_metric_equals_the_dense_one():
    changes, slopes = torch.randn(2, 4, 6).double(), torch.randn(2, 6).double()
    metric = _GrowingMetric(slopes, capacity=4)
    for change in changes.unbind(1):
        metric.add(change)
    solved = torch.linalg.solve(torch.eye(6) + changes.mT @ changes, slopes)
    torch.testing.assert_close(metric.solve(slopes), solved)
    step = metric.steepest(slopes)
    lengths = step.square().sum(1) + (changes @ step[..., None]).square().sum((1, 2))
    torch.testing.assert_close(lengths, torch.ones(2).double())


def test_whitening_undoes_the_generators_sensitivities(matrix, space):
    whitened = space.whitening(damping=1e-6)(matrix)
    assert torch.linalg.cond(matrix) > 30
    assert torch.linalg.cond(whitened) < 2


@pytest.mark.parametrize("probes", [3, 4000])
def test_a_whitened_unit_step_moves_each_entry_by_one(space, probes):
    whiten = LatentSpace(space.generator, space.typical[:probes]).whitening(damping=0.1)
    steps = whiten(torch.eye(12).to(space.mean))
    assert float(steps.square().mean()) == pytest.approx(1, rel=1e-4)


def test_a_momentum_of_one_is_refused():
    with pytest.raises(ValueError, match=r"momentum must lie in \[0, 1\)"):
        replace(DESCENT, momentum=1.0)
