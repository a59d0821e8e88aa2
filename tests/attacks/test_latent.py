import pytest
import torch
from oracles import Wrapped, dense_fisher, halfspace, mlp
from torch import nn

from advgeo import evaluate, fisher
from advgeo.attacks import OMFGSM, OMOSSA, OMPGD, smallest_budget
from advgeo.manifold.generator import Architecture, Generator
from advgeo.models import PullBack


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


@pytest.mark.parametrize("attack", [OMPGD, OMOSSA])
def test_missing_latents_and_a_wrong_range_are_named(scene, attack):
    model, generator, x, y, w, _ = scene
    with pytest.raises(ValueError, match="latents=w"):
        attack(generator, 0.1)(model, x, y)
    with pytest.raises(ValueError, match=r"\[-1, 1\]"):
        attack(Wrapped(generator, after=lambda images: 2 * images - 1), 0.1)(model, x, y, w)


@pytest.mark.parametrize("attack", [OMPGD, OMOSSA])
def test_latents_of_other_images_and_swapped_arguments_are_named(scene, attack):
    model, generator, x, y, w, _ = scene
    for latents in w.roll(1, 0), torch.cat([w[:-1], -w[-1:]]):
        with pytest.raises(ValueError, match="same order"):
            evaluate(model, (x, y, latents), {"it": attack(generator, 1e-6)})
    with pytest.raises(TypeError, match="generator first"):
        attack(0.1, generator)


def test_the_pulled_back_matrix_is_jt_g_j_and_omossa_follows_its_top_eigenvector():
    generator = Generator(Architecture((8, 8), 4, 1)).freeze().double()
    model, w = mlp(3 * 8 * 8, 5).double(), generator.sample_latents(1)
    x, y = generator(w), torch.tensor([0])
    jacobian = torch.autograd.functional.jacobian(generator, w).view(x.numel(), w.numel())
    dense = jacobian.T @ dense_fisher(model, x[0]) @ jacobian

    values, vectors = fisher.spectrum(PullBack(model, generator), w, top=4)
    flat = vectors[0].flatten(1)
    torch.testing.assert_close(flat.T @ (values.T * flat), dense, rtol=0, atol=1e-12)

    step = 0.3 * torch.linalg.eigh(dense).eigenvectors[:, -1].view_as(w)
    ends = generator(torch.cat([w + step, w - step]))
    worse = ends[model(ends).log_softmax(1)[:, 0].argmin()]
    torch.testing.assert_close(OMOSSA(generator, 0.3)(model, x, y, w).inputs[0], worse)


def test_omossa_breaks_a_linear_model_at_the_l2_distance_in_latents(scene):
    model, generator, x, y, w, _ = scene
    normal = (model[1].weight[1] @ generator[1].weight).detach().cpu()
    distances = model(x.to(generator[1].weight))[:, 1].detach().abs().cpu() / normal.norm()
    attacks = {
        "short": OMOSSA(generator, 0.98 * distances),
        "far": OMOSSA(generator, 1.02 * distances),
    }
    assert evaluate(model, (x, y, w), attacks).to_frame()["accuracy"].tolist() == [1, 0]
    found = smallest_budget(OMOSSA(generator, 1.7 * distances), model, x, y, w)
    torch.testing.assert_close(found.eps, distances, rtol=0.01, atol=0)


def test_autocast_does_not_round_a_small_latent_step_away():
    generator, w = nn.Linear(4, 4), torch.full((3, 4), 0.5)
    generator.load_state_dict({"weight": torch.eye(4), "bias": torch.zeros(4)})
    attack = OMPGD(generator, 1e-3, steps=10, seed=0)
    with torch.autocast("cpu", torch.bfloat16):
        moved = attack(nn.Linear(4, 2), w, torch.zeros(3, dtype=torch.long), w).inputs
    torch.testing.assert_close((moved - w).abs(), torch.full_like(w, 1e-3))
