import copy
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch import nn

from advgeo.manifold.discriminator import append_group_deviation
from advgeo.manifold.gan import Gan, GanRecipe, r1_penalty, train_gan

RECIPE = GanRecipe(3, 3, batch_size=4, learning_rate=0.005, r1_weight=1, half_life=8, r1_interval=2)
KILLED_RUN = f"""
import os, sys, torch
from advgeo.manifold.gan import GanRecipe, train_gan
from advgeo.manifold.generator import Architecture

def die_in_the_second_round(generator, shown):
    return os._exit(9) if shown == 24 else {{}}

train_gan(
    torch.load(sys.argv[1]), eval(sys.argv[2]), {RECIPE!r},
    observe=die_in_the_second_round, checkpoint=sys.argv[3], device="cpu",
)
"""


def test_a_killed_run_restarts_and_ends_where_an_uninterrupted_one_does(architecture, tmp_path):
    images, checkpoint = torch.rand(10, 3, 8, 8), tmp_path / "gan.pt"
    torch.save(images, tmp_path / "images.pt")
    arguments = [tmp_path / "images.pt", repr(architecture), checkpoint]
    assert subprocess.run([sys.executable, "-c", KILLED_RUN, *arguments]).returncode == 9

    observed = []
    resumed, resumed_reports = train_gan(
        images,
        architecture,
        RECIPE,
        observe=lambda _, shown: observed.append(shown) or {},
        checkpoint=checkpoint,
        device="cpu",
    )
    whole, reports = train_gan(images, architecture, RECIPE, device="cpu")
    assert observed == [24, 36]
    torch.testing.assert_close(resumed.state_dict(), whole.state_dict(), rtol=0, atol=0)
    assert [r["fake_logit"] for r in resumed_reports] == [r["fake_logit"] for r in reports]


def test_a_checkpoint_of_other_images_is_refused(architecture, tmp_path):
    recipe, checkpoint = replace(RECIPE, rounds=1, steps=1), tmp_path / "gan.pt"
    train_gan(torch.rand(4, 3, 8, 8), architecture, recipe, checkpoint=checkpoint)
    with pytest.raises(ValueError, match="another run"):
        train_gan(torch.rand(4, 3, 8, 8), architecture, recipe, checkpoint=checkpoint)


def test_the_generator_learns_the_colour_of_its_data(architecture):
    colour = torch.tensor([0.8, 0.2, 0.4])
    images = (colour.view(3, 1, 1) + 0.03 * torch.randn(32, 3, 8, 8)).clamp(0, 1)
    recipe = GanRecipe(1, 200, 8, learning_rate=0.01, r1_weight=1, half_life=200, augment=False)
    generator, _ = train_gan(images, architecture, recipe)
    samples = generator(generator.sample_latents(64)).cpu()
    torch.testing.assert_close(samples.mean((0, 2, 3)), colour, atol=0.1, rtol=0)


def test_the_average_moves_half_way_in_one_half_life(architecture, device):
    gan = Gan(architecture, replace(RECIPE, half_life=4), device)
    before = copy.deepcopy(gan.average)
    gan.step(torch.rand(4, 3, 8, 8, device=device), regularise=True)
    assert not torch.equal(gan.generator.constant, before.constant)
    torch.testing.assert_close(gan.average.constant, (before.constant + gan.generator.constant) / 2)


def test_r1_of_a_linear_discriminator_is_half_its_squared_weight():
    linear = nn.Linear(5, 1)
    penalty = r1_penalty(linear, torch.randn(7, 5))
    penalty.backward()
    torch.testing.assert_close(penalty, linear.weight.square().sum() / 2)
    torch.testing.assert_close(linear.weight.grad, linear.weight.detach())


def test_the_deviation_channel_keeps_groups_apart():
    features = torch.tensor([3.0, 3, 3, 3, -2, 2, -2, 2]).view(8, 1, 1, 1)
    deviations = append_group_deviation(features)[:, 1].flatten()
    torch.testing.assert_close(deviations, torch.tensor([0.0] * 4 + [2.0] * 4), atol=1e-3, rtol=0)


def test_a_diverged_run_stops(architecture):
    with pytest.raises(FloatingPointError, match="diverged in round 1"):
        train_gan(torch.rand(4, 3, 8, 8), architecture, replace(RECIPE, learning_rate=1e30))


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (torch.zeros(4, 3, 16, 16), r"shape \(count, 3, 8, 8\)"),
        (torch.zeros(4, 1, 8, 8), r"shape \(count, 3, 8, 8\)"),
        (-torch.ones(4, 3, 8, 8), r"lie in \[0, 1\]"),
    ],
)
def test_wrong_images_are_refused(architecture, images, message):
    with pytest.raises(ValueError, match=message):
        train_gan(images, architecture, RECIPE)


def test_a_batch_that_does_not_split_into_groups_is_refused():
    with pytest.raises(ValueError, match="multiple of 4"):
        replace(RECIPE, batch_size=6)
