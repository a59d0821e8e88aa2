from dataclasses import replace

import pytest
import torch

from advgeo.manifold.encoder import Encoder, EncoderRecipe, train_encoder

RECIPE = EncoderRecipe((16, 8), rounds=2, steps=40, batch_size=16, learning_rate=0.01)


@pytest.fixture
def colours():
    """Flat images, which mirroring and shifting leave as they are."""
    return torch.rand(64, 3, 1, 1).expand(-1, -1, 8, 8)


def test_an_untrained_encoder_returns_the_mean_latent(generator, colours, device):
    latents = Encoder(generator, (4, 4)).to(device)(colours.to(device))
    assert torch.equal(latents, generator.latent_mean.expand(64, 4, 8))


def test_training_beats_every_constant_guess(generator, objective, colours, device):
    encoder, _ = train_encoder(colours, generator, objective, RECIPE)
    unseen = torch.rand(200, 3, 1, 1, device=device).expand(-1, -1, 8, 8)
    assert (generator(encoder(unseen)) - unseen).abs().mean() < 0.2  # the best constant gives 1/4


def test_a_heavy_penalty_keeps_latents_at_the_mean(generator, objective, colours, device):
    encoder, _ = train_encoder(colours, generator, objective, replace(RECIPE, latent_penalty=100))
    assert generator.squared_distance(encoder(colours.to(device))).max() < 0.01


def test_widths_that_do_not_match_the_generator_are_refused(generator):
    with pytest.raises(ValueError, match="each of the generator's 2 sizes"):
        Encoder(generator, (4, 4, 4))
