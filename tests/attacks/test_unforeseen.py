"""Kang et al.'s attacks, against their published formulas written out the slow way."""

import math

import pytest
import torch
from oracles import linear, mlp
from scipy import fft, ndimage
from torch import nn
from torch.nn import functional as F

from advgeo.attacks import JPEG, Elastic, Fog, Gabor, Snow
from advgeo.attacks.ascent import Slope
from advgeo.attacks.elastic import smoothed
from advgeo.attacks.fog import diamond_square
from advgeo.attacks.gabor import _filtered, gabor_kernel
from advgeo.attacks.jpeg import LUMA_STEPS
from advgeo.attacks.snow import OFFSETS, streak_kernels
from advgeo.randomness import Draws

BUDGETS = {Fog: 0.5, Snow: 0.1, Gabor: 0.05, Elastic: 1.0, JPEG: 20.0}


def pooled(channels):
    return nn.Sequential(nn.AdaptiveAvgPool2d(4), mlp(16 * channels, 3))


def started(attack, x):
    """The attack's scene on `x`, and its first variable."""
    y = torch.zeros(len(x)).long()
    _, scene = next(attack.scenes(pooled(x.shape[1]).to(x.dtype), x, y, None, None))
    return scene, attack.project(attack.start(scene, scene.draws()), scene)


def draws(count):
    return Draws((0,), torch.arange(count), torch.zeros(()))


def brightness_model(shape):
    """Class 1's score is the mean pixel, so an attack on label 0 wants it large."""
    size = math.prod(shape)
    return linear(torch.stack([torch.zeros(size), torch.ones(size) / size]), torch.zeros(2))


@pytest.mark.parametrize("attack", BUDGETS)
@pytest.mark.parametrize(
    "shape", [(3, 32, 32), (1, 28, 28), (3, 17, 45), (3, 224, 224), (1, 256, 256), (3, 130, 200)]
)
def test_any_size_gives_valid_images_and_a_higher_loss(device, attack, shape):
    model, x = pooled(shape[0]).to(device), torch.rand(2, *shape, device=device)
    y = torch.tensor([0, 1], device=device)
    inputs = attack(BUDGETS[attack], steps=4, seed=0)(model, x, y).inputs
    assert inputs.shape == x.shape
    assert 0 <= inputs.min() <= inputs.max() <= 1
    away = attack(BUDGETS[attack], steps=4, seed=0)(nn.Sequential(model, Negated()), x, y).inputs
    assert F.cross_entropy(model(inputs), y) > F.cross_entropy(model(away), y)


class Negated(nn.Module):
    def forward(self, logits):
        return -logits


@pytest.mark.parametrize("attack", BUDGETS)
def test_no_statistic_is_shared_across_a_batch(attack):
    model, x = pooled(3).double(), torch.rand(4, 3, 16, 16, dtype=torch.float64)
    y, settings = torch.zeros(4).long(), attack(BUDGETS[attack], steps=3, seed=1)
    together = settings(model, x, y).inputs
    torch.testing.assert_close(settings(model, x, y, batch_size=1).inputs, together)
    x[1:] *= 0.1
    torch.testing.assert_close(settings(model, x, y).inputs[0], together[0])


@pytest.mark.parametrize("attack", BUDGETS)
def test_other_bounds_give_the_same_picture(attack):
    model, x = pooled(3).double(), torch.rand(2, 3, 16, 16, dtype=torch.float64)
    y, eps = torch.zeros(2).long(), BUDGETS[attack]
    unit = attack(eps, steps=2, seed=0)(model, x, y).inputs
    rescaled = nn.Sequential(nn.BatchNorm2d(3, eps=1e-12).double(), model)
    rescaled[0].running_mean.fill_(-1), rescaled[0].running_var.fill_(4)
    eps *= 2 if attack in (Fog, Gabor) else 1
    wide = attack(eps, steps=2, seed=0, bounds=(-1, 1))(rescaled, 2 * x - 1, y).inputs
    torch.testing.assert_close(wide, 2 * unit - 1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("attack", BUDGETS)
def test_every_step_stays_within_budget(attack, seed):
    torch.manual_seed(seed)
    x = torch.rand(3, 1 + 2 * (seed % 2), *torch.randint(8, 70, (2,)).tolist())
    eps = 2 * BUDGETS[attack] * torch.rand(3)
    threat = attack(eps, steps=2)
    scene, v = started(threat, x)
    for number in range(6):
        slope = Slope(torch.randn_like(v) + 1, None, None)
        v = threat.project(threat.step(v, slope, scene, number), scene)
        change, most = threat.render(v, scene) - x, eps.view(-1, 1, 1, 1) + 1e-6
        if attack is Fog:
            peaks = x.amax((2, 3), keepdim=True)
            added = (change + x) * (peaks + most) - x
            assert ((added >= -1e-5) & (added <= most + 1e-5)).all()
        elif attack is Snow:
            assert change.min() >= 0
            blocks = [b for rows in v.split(8, 2) for b in rows.split(8, 3)]
            assert max(block.mean((2, 3)).max() for block in blocks) <= 0.2 + 1e-6
        elif attack is Gabor:
            assert ((change >= 0) & (change <= most)).all()
            assert (v[scene.state["seeds"]] == 0).all()
        elif attack is Elastic:
            assert (smoothed(v).abs() <= most).all()
        else:
            assert (v.abs().sum(1) <= eps * 1.0001).all()


@pytest.mark.parametrize("attack", BUDGETS)
def test_what_is_not_an_image_is_refused(attack):
    with pytest.raises(ValueError, match="height, width"):
        attack(1.0)(mlp(5, 2), torch.rand(2, 5), [0, 1])
    with pytest.raises(ValueError, match="finite bounds"):
        attack(1.0, bounds=None)(pooled(3), torch.rand(2, 3, 8, 8), [0, 1])


def test_fog_map_follows_the_published_recursion():
    size, v = 8, torch.rand(63, dtype=torch.float64)
    heights, numbers = torch.zeros(size, size, dtype=torch.float64), iter(2 * v - 1)
    for n in 1, 2, 4:
        s, cells = size // n, [(i, j) for i in range(n) for j in range(n)]
        p, c = heights[::s, ::s].clone(), heights[s // 2 :: s, s // 2 :: s]
        for i, j in cells:
            corners = p[i, j] + p[(i + 1) % n, j] + p[i, (j + 1) % n] + p[(i + 1) % n, (j + 1) % n]
            c[i, j] = corners / 4 + next(numbers) / n
        for i, j in cells:
            around = c[i, j] + c[(i - 2) % n, j] + p[i, j] + p[i, (j + 1) % n]
            heights[i * s, j * s + s // 2] = around / 4 + next(numbers) / n
        for i, j in cells:
            around = c[i, j] + c[i, (j - 2) % n] + p[i, j] + p[(i + 1) % n, j]
            heights[i * s + s // 2, j * s] = around / 4 + next(numbers) / n
    torch.testing.assert_close(diamond_square(v[None])[0], heights)


def test_fog_without_strength_or_bumps_only_stretches():
    x = 0.7 * torch.rand(2, 3, 32, 32)
    peaks = x.amax((2, 3), keepdim=True)
    scene, v = started(Fog(0), x)
    torch.testing.assert_close(Fog(0).render(v, scene), x / peaks)
    scene, v = started(Fog(0.5), x)
    torch.testing.assert_close(Fog(0.5).render(0 * v + 0.5, scene), x / (peaks + 0.5))


def test_fog_on_black_spans_black_to_white():
    scene, v = started(Fog(0.5), torch.zeros(3, 1, 32, 32))
    fog = Fog(0.5).render(v, scene).flatten(1)
    assert fog.amin(1).tolist() == [0, 0, 0]
    assert fog.amax(1).tolist() == [1, 1, 1]


def test_snow_without_flakes_still_whitens():
    scene, v = started(Snow(0), torch.zeros(1, 3, 32, 32))
    torch.testing.assert_close(255 * Snow(0).render(v, scene), torch.full((1, 3, 32, 32), 31.875))


@pytest.mark.parametrize("side", [32, 128])
def test_snow_is_seven_sparse_grids_under_their_kernels(side):
    attack = Snow(0.01, seed=0)
    scene, v = started(attack, torch.zeros(1, 1, side, side))
    kernels = streak_kernels(scene.draws(), large=side == 128)
    grids = torch.zeros(1, 7, side, side)
    for layer, (down, right) in enumerate(OFFSETS):
        grids[:, layer, down::4, right::4] = v[:, layer] ** 4
    snow = F.conv2d(grids, kernels, padding="same")
    assert kernels.shape[2:] == ((13, 13) if side == 128 else (7, 7))
    torch.testing.assert_close(attack.render(v, scene), 0.125 + 0.01 * snow, atol=1e-7, rtol=0)


def test_snow_streaks_of_an_image_lean_one_way():
    kernels = streak_kernels(draws(40), large=True)
    offsets = torch.arange(-6.0, 7)
    leans = (kernels * offsets[:, None] * offsets).sum((2, 3)).sign()
    assert (leans == leans[:, :1]).all()
    assert set(leans[:, 0].tolist()) == {-1, 1}


@pytest.mark.parametrize("large", [False, True])
def test_gabor_filter_is_a_zero_padded_correlation(large):
    kernels, field = gabor_kernel(draws(3), large), torch.randn(3, 1, 16, 37)
    expected = F.conv2d(field.transpose(0, 1), kernels, padding="same", groups=3).transpose(0, 1)
    torch.testing.assert_close(_filtered(field, kernels), expected, atol=1e-3, rtol=0)


def test_gabor_ignores_the_variables_scale_and_zero_is_clean():
    attack, x = Gabor(0.1), 0.5 * torch.rand(2, 3, 32, 32, dtype=torch.float64)
    scene, v = started(attack, x)
    torch.testing.assert_close(attack.render(0.01 * v, scene), attack.render(v, scene))
    assert (attack.render(v, scene) - x).max() == pytest.approx(0.1)
    assert torch.equal(attack.render(0 * v, scene), x)


def test_elastic_is_the_identity_at_zero_and_a_shift_when_constant():
    attack, x = Elastic(2.0), torch.rand(1, 3, 20, 32, dtype=torch.float64)
    scene, v = started(attack, x)
    torch.testing.assert_close(attack.render(0 * v, scene), x)
    v[:, 0], v[:, 1] = 32 / 31, 0
    torch.testing.assert_close(attack.render(v, scene), F.pad(x[..., 1:], (0, 1)))


@pytest.mark.parametrize(("side", "sigma", "radius"), [(32, 3 / 7, 2), (224, 3, 12), (256, 3, 12)])
def test_elastic_smoothing_is_the_published_gaussian(side, sigma, radius):
    flow = torch.randn(1, 2, side, side, dtype=torch.float64)
    blurred = ndimage.gaussian_filter(flow, sigma, mode="mirror", radius=radius, axes=(2, 3))
    torch.testing.assert_close(smoothed(flow), torch.from_numpy(blurred))


def test_elastic_on_a_ramp_goes_its_whole_budget_uphill():
    x = torch.linspace(0, 1, 32).expand(1, 1, 32, 32)
    inputs = Elastic(1.0, steps=30)(brightness_model(x.shape), x, [0]).inputs
    torch.testing.assert_close((inputs - x)[..., 4:-4, 4:-4], torch.full((1, 1, 24, 24), 1 / 32))


@pytest.mark.parametrize("attack", [Fog, Gabor])
def test_overlays_brighten_when_that_is_the_way_to_lose(attack):
    x = torch.full((4, 1, 32, 32), 0.2)
    scene, v = started(attack(0.2, seed=0), x)
    start = attack(0.2).render(v, scene)
    end = attack(0.2, steps=20, seed=0)(brightness_model(x.shape[1:]), x, [0] * 4).inputs
    assert end.mean() > start.mean()


def test_snow_melts_when_darkness_is_the_way_to_lose():
    x = torch.zeros(1, 1, 32, 32)
    inputs = Snow(1.0, step_size=0.1, steps=10)(brightness_model(x.shape), x, [1]).inputs
    torch.testing.assert_close(inputs, x + 0.125)


def test_jpeg_at_zero_only_averages_chroma():
    x = 0.4 + 0.2 * torch.rand(1, 3, 16, 16)
    scene, v = started(JPEG(0), x)
    y = 0.299 * x[:, 0] + 0.587 * x[:, 1] + 0.114 * x[:, 2]
    cb, cr = (F.avg_pool2d(c, 2).kron(torch.ones(2, 2)) for c in (x[:, 2] - y, x[:, 0] - y))
    expected = torch.stack([y + cr, y - (0.114 * cb + 0.299 * cr) / 0.587, y + cb], 1)
    torch.testing.assert_close(JPEG(0).render(v, scene), expected)
    scene, v = started(JPEG(0), x[:, :1])
    torch.testing.assert_close(JPEG(0).render(v, scene), x[:, :1])


def test_jpeg_adds_half_quantisation_steps_to_the_dct():
    x = torch.full((1, 3, 16, 16), 0.5)
    scene, v = started(JPEG(0), x)
    assert v.shape == (1, 384)
    v[0, 0] = 1  # the first block's DC
    v[0, 64:128] = 0.2 * torch.randn(64)  # the block to its right
    v[0, 320] = 1  # Cr's DC, whose step is 17
    change = 255 * (JPEG(0).render(v, scene) - x)[0]
    change -= torch.tensor([1.402, -0.714136, 0]).view(3, 1, 1) * 17 / 16
    torch.testing.assert_close(change[:, :8, :8], torch.ones(3, 8, 8), atol=1e-3, rtol=0)
    block = fft.idctn(
        (v[0, 64:128].view(8, 8) * torch.tensor(LUMA_STEPS) / 2).numpy(), norm="ortho"
    )
    torch.testing.assert_close(change[0, :8, 8:], torch.from_numpy(block), atol=1e-3, rtol=0)


def test_jpeg_spends_its_budget_on_the_steepest_coefficients():
    # Only the four DC coefficients change the mean, by 1/4 grey level for each unit of budget.
    x = torch.full((1, 1, 16, 16), 0.5)
    inputs = JPEG(3.0, steps=20)(brightness_model(x.shape), x, [0]).inputs
    assert 255 * (inputs - x).mean() == pytest.approx(3 / 4, abs=1e-3)
