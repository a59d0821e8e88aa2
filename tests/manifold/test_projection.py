from dataclasses import replace

import pytest
import torch
from skimage.metrics import peak_signal_noise_ratio
from torch import nn

from advgeo.data import data_folder
from advgeo.data.images import read_images
from advgeo.manifold import projection
from advgeo.manifold.descent import CurvatureDescent, NoisyAdam
from advgeo.manifold.gan import GanRecipe, train_gan
from advgeo.manifold.generator import Architecture
from advgeo.manifold.projection import errors, project
from advgeo.manifold.space import LatentSpace

DESCENT = CurvatureDescent(80, 0.15, momentum=0.8, damping=0.1, stiffening=3, latent_penalty=0)
PHOTOS = sorted((data_folder() / "imagenet-photos").glob("*/*.JPEG"))


@pytest.fixture
def space(generator):
    return LatentSpace(generator, generator.sample_latents(500))


def test_an_image_on_the_manifold_projects_to_itself(generator, space, objective):
    images = generator.render(generator.sample_latents(9, seed=1))
    found = generator.render(project(images, space, objective, DESCENT))
    at_the_mean = generator.render(space.mean.expand(9, -1, -1))
    after, before = ((guess - images).abs().mean((1, 2, 3)) for guess in (found, at_the_mean))
    assert (after / before).median() < 0.05  # the odd image ends in a local minimum


def test_any_generator_and_any_encoder_will_do(objective, device):
    generator = nn.Sequential(nn.Linear(5, 192), nn.Sigmoid(), nn.Unflatten(1, (3, 8, 8)))
    encoder = nn.Sequential(nn.Flatten(), nn.Linear(192, 5)).to(device)
    space = LatentSpace(generator.to(device), torch.randn(200, 5))
    latents = torch.randn(3, 5)
    images = generator(latents.to(device))
    guesses = project(images, space, objective, replace(DESCENT, steps=0), encoder=encoder)
    torch.testing.assert_close(guesses, encoder(images).cpu())
    found = project(images, space, objective, DESCENT, encoder=encoder)
    torch.testing.assert_close(found, latents, atol=0.05, rtol=0)
    assert generator[0].weight.grad is None


def test_an_interrupted_projection_resumes_to_the_same_latents(
    space, objective, tmp_path, monkeypatch
):
    images, batches, towards = torch.rand(5, 3, 8, 8), [], objective.towards

    def interrupt_the_third_batch(targets):
        batches.append(len(targets))
        if len(batches) == 3:
            raise KeyboardInterrupt
        return towards(targets)

    monkeypatch.setattr(projection, "batch_size_for", lambda *_: 2)
    whole = project(images, space, objective, NoisyAdam(3))
    monkeypatch.setattr(objective, "towards", interrupt_the_third_batch)
    with pytest.raises(KeyboardInterrupt):
        project(images, space, objective, NoisyAdam(3), checkpoint=tmp_path / "w.pt")
    resumed = project(images, space, objective, NoisyAdam(3), checkpoint=tmp_path / "w.pt")
    assert batches == [2, 2, 1, 1]
    torch.testing.assert_close(resumed, whole, atol=1e-3, rtol=0)


def test_psnr_is_scikit_images(objective):
    images, originals = torch.rand(1, 3, 8, 8), torch.randint(256, (1, 3, 8, 8)).byte()
    expected = peak_signal_noise_ratio(originals.numpy() / 255, images.double().numpy())
    assert float(errors(images, originals, objective)["psnr"]) == pytest.approx(expected, 1e-5)


@pytest.mark.skipif(not PHOTOS, reason="imagenet-photos is not in the data folder")
def test_the_networks_train_and_project_at_256_pixels(objective):
    """The paper's depth and latent, at a quarter of its widths."""
    photos = read_images(PHOTOS[:4], 256)
    architecture = Architecture((128, 128, 128, 128, 64, 32, 16), 512, 8)
    recipe = GanRecipe(1, 3, batch_size=4, learning_rate=0.002, r1_weight=10, half_life=4)
    generator, _ = train_gan(photos, architecture, recipe)
    assert all(layer.noise_strength.abs().min() > 0 for layer in generator.layers)  # 0 at first

    space = LatentSpace(generator, generator.sample_latents(4))
    latents = project(photos[:1], space, objective, replace(DESCENT, steps=4, step_size=0.005))
    images = generator.render(torch.stack([space.mean.cpu(), latents[0]]))
    before, after = errors(images, photos[[0, 0]], objective)["loss"]
    assert (latents.shape, images.shape) == ((1, 14, 512), (2, 3, 256, 256))
    assert after < before


def test_a_generator_in_training_mode_comes_back_untouched(objective, device):
    layers = nn.Linear(5, 192), nn.BatchNorm1d(192), nn.Unflatten(1, (3, 8, 8))
    generator, images = nn.Sequential(*layers, nn.Sigmoid()).to(device), torch.rand(2, 3, 8, 8)
    project(images, LatentSpace(generator, torch.randn(50, 5)), objective, CurvatureDescent(2))
    assert generator.training
    assert generator[1].num_batches_tracked == 0
    signed = LatentSpace(nn.Sequential(*layers, nn.Tanh()), torch.randn(50, 5))
    with pytest.raises(ValueError, match=r"if it draws in \[-1, 1\]"):
        project(images, signed, objective, CurvatureDescent(2))
