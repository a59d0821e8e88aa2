import torch

from advgeo.manifold.augment import augment, jitter_colours, mirror, shift


def test_a_shift_moves_whole_images_to_every_offset_within_reach(device):
    images = torch.zeros(400, 3, 8, 8, device=device)
    images[:, :, 4, 4] = torch.tensor([1.0, 2.0, 3.0], device=device)
    moved = shift(images, 1)
    assert {tuple(place) for place in moved[:, 0].nonzero()[:, 1:].tolist()} == {
        (row, column) for row in (3, 4, 5) for column in (3, 4, 5)
    }
    assert torch.equal(moved[:, 2], 3 * moved[:, 0])


def test_colour_jitter_changes_nothing_on_average(device):
    image = torch.rand(1, 3, 2, 2, device=device)
    jittered = jitter_colours(image.expand(20_000, -1, -1, -1))
    torch.testing.assert_close(jittered.mean(0), image[0], atol=0.015, rtol=0)
    assert jittered.std(0).min() > 0.25  # brightness alone gives √(1/12) = 0.29


def test_about_half_of_the_images_are_mirrored(device):
    images = torch.tensor([0.0, 1.0], device=device).expand(2000, 1, 1, 2)
    assert 0.45 < mirror(images)[..., 0].mean() < 0.55


def test_the_augmentation_passes_true_gradients():
    def repeatable(images):
        torch.manual_seed(0)
        return augment(images)

    images = torch.rand(1, 3, 8, 8, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(repeatable, images, fast_mode=True)
