import pytest
import torch

from advgeo.manifold.objective import Objective


def test_the_pixel_term_is_a_mean_on_the_scale_from_minus_one_to_one(objective, device):
    images = torch.full((1, 3, 8, 8), 0.25, device=device)
    weighted = Objective(objective.perceptual, pixel_weight=3).to(device)
    pixel_term = weighted(images, images + 0.1) - objective.perceptual(images, images + 0.1)
    assert float(pixel_term) == pytest.approx(3 * 0.2, rel=1e-5)


def test_the_optimisers_fast_loss_follows_the_exact_one(objective, device):
    images, targets = torch.rand(2, 4, 3, 16, 16, device=device)
    images.requires_grad_()
    exact, fast = objective(images, targets), objective.towards(targets)(images)
    torch.testing.assert_close(fast, exact, rtol=0.01, atol=0)
    slopes = [torch.autograd.grad(loss.sum(), images)[0].flatten() for loss in (exact, fast)]
    assert torch.cosine_similarity(*slopes, dim=0) > 0.99
