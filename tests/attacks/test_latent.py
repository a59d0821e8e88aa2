import pytest
import torch
from oracles import Wrapped, halfspace
from torch import nn

from advgeo.attacks import OMFGSM, OMPGD


@pytest.fixture
def scene(device):
    """A linear model after a linear generator, so that the latent distance is known."""
    model, normal, *_ = halfspace((12,))
    layer = nn.Linear(6, 12)
    layer.load_state_dict({"weight": 0.02 * torch.randn(12, 6), "bias": torch.full((12,), 0.5)})
    generator, w = nn.Sequential(nn.Flatten(), layer), 0.3 * torch.randn(10, 2, 3)
    x = generator(w).detach()
    scores = model(x)[:, 1].detach()
    distances = scores.abs() / (normal @ layer.weight.detach()).abs().sum()
    return model.to(device), generator.to(device), x, (scores > 0).long(), w, distances


def test_ompgd_breaks_exactly_at_the_latent_distance(scene):
    model, generator, x, y, w, distances = scene
    assert OMPGD(generator, 1.02 * distances)(model, x, y, latents=w).fooled.all()
    assert not OMPGD(generator, 0.98 * distances)(model, x, y, latents=w).fooled.any()


@pytest.mark.parametrize("attack", [OMPGD, OMFGSM])
@pytest.mark.parametrize("seed", range(3))
def test_results_lie_on_the_manifold_within_budget(scene, attack, seed):
    model, generator, x, y, w, _ = scene
    delta = attack(generator, 0.1, seed=seed)(model, x, y, latents=w).inputs - x
    weight = generator[1].weight.detach().cpu()
    steps = torch.linalg.lstsq(weight, delta.T).solution.T
    torch.testing.assert_close(steps @ weight.T, delta)
    assert 0.09 < steps.abs().max() <= 0.1 + 1e-4


def test_omfgsm_ends_on_the_losing_side_of_every_coordinate(scene):
    # From anywhere in the box, a step of 1.2 eps ends at least 0.2 eps past the centre.
    model, generator, x, y, w, distances = scene
    assert OMFGSM(generator, 5.01 * distances, bounds=None)(model, x, y, latents=w).fooled.all()


def test_the_generator_comes_back_in_its_own_mode(scene):
    model, generator, x, y, w, _ = scene
    OMPGD(generator.train(), 0.1, steps=2)(model, x, y, latents=w.half())
    assert generator.training
    assert generator[1].weight.grad is None


def test_missing_latents_and_a_wrong_range_are_named(scene):
    model, generator, x, y, w, _ = scene
    with pytest.raises(ValueError, match="latents=w"):
        OMPGD(generator, 0.1)(model, x, y)
    with pytest.raises(ValueError, match=r"\[-1, 1\]"):
        OMPGD(Wrapped(generator, after=lambda images: 2 * images - 1), 0.1)(model, x, y, w)
