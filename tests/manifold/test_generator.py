import pytest
import torch
from torch.nn import functional as F

from advgeo.manifold.generator import Architecture, Generator, mix_styles


def test_a_layer_gives_each_map_the_mean_and_deviation_of_its_style(generator, device):
    layer, style = generator.layers[1], torch.randn(3, 8, device=device)
    maps = layer(torch.randn(3, 16, 4, 4, device=device), style, fresh_noise=False)
    scale, shift = F.linear(style, layer.affine.weight / 8**0.5).chunk(2, dim=1)
    deviation, mean = torch.std_mean(maps, (2, 3), correction=0)
    torch.testing.assert_close(mean, shift, atol=1e-5, rtol=0)
    torch.testing.assert_close(deviation, (1 + scale).abs(), atol=0, rtol=2e-3)


def test_the_generator_is_a_function_in_either_mode_and_any_batch(generator):
    latents = generator.sample_latents(5)
    images = generator(latents)
    assert torch.equal(generator.train()(latents), images)
    torch.testing.assert_close(generator(latents[3:4]), images[3:4], atol=1e-5, rtol=0)


def test_training_draws_new_noise_for_every_image(generator):
    first, second = generator.synthesise(generator.sample_latents(1).repeat(2, 1, 1), True)
    assert (first - second).abs().max() > 0.01


def test_the_weights_carry_the_noise_and_the_latent_statistics(generator, architecture):
    latents = generator.sample_latents(2)
    loaded = Generator(architecture).to(latents.device)
    loaded.load_state_dict(generator.state_dict())
    assert torch.equal(loaded(latents), generator(latents))
    assert loaded.sigma == generator.sigma


def test_far_latents_are_clamped_to_the_pixel_range(generator):
    images = generator(100 * generator.sample_latents(4))
    assert (images.min(), images.max()) == (0, 1)


def test_half_precision_latents_are_rendered_in_full_precision(generator):
    latents = generator.sample_latents(2).half()
    assert torch.equal(generator(latents), generator(latents.float()))


def test_mapped_latents_lie_one_sigma_from_the_mean(generator):
    distances = generator.squared_distance(generator.sample_latents(5000, seed=1))
    assert float(distances.mean()) == pytest.approx(1, abs=0.05)


def test_forward_and_reverse_jacobians_agree(generator):
    latent = generator.sample_latents(1)
    forward, reverse = torch.func.jacfwd(generator)(latent), torch.func.jacrev(generator)(latent)
    torch.testing.assert_close(forward, reverse, atol=1e-4, rtol=0)


def test_styles_cross_over_at_the_given_layer():
    ones, zeros = torch.ones(2, 4, 1), torch.zeros(2, 4, 1)
    assert mix_styles(ones, zeros, torch.tensor([1, 3]))[..., 0].tolist() == [
        [1, 0, 0, 0],
        [1, 1, 1, 0],
    ]
    assert mix_styles(ones, zeros, 2)[..., 0].tolist() == [[1, 1, 0, 0]] * 2


def test_the_papers_architecture_has_its_latent_and_image_size():
    paper = Architecture((512, 512, 512, 512, 256, 128, 64), 512, 8)
    assert (paper.latent_shape, paper.image_size) == ((14, 512), 256)


def test_a_latent_of_w_is_refused_with_the_shape_of_w_plus(generator):
    with pytest.raises(ValueError, match=r"\(batch, 4, 8\), got \(2, 8\)"):
        generator(torch.zeros(2, 8))
