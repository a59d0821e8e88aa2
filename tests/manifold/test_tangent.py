import torch
from torch import nn

from advgeo.manifold.generator import Architecture, Generator
from advgeo.manifold.tangent import jacobian, tangent_shares


def test_the_jacobian_is_reverse_modes():
    generator = Generator(Architecture((8, 8), 4, 1)).freeze().double()
    w = generator.sample_latents(1)
    expected = torch.autograd.functional.jacobian(generator, w).view(3 * 8 * 8, -1)
    torch.testing.assert_close(jacobian(generator, w[0]), expected)


def test_shares_are_those_of_a_known_plane_whatever_the_latents_that_do_nothing(device):
    layer = nn.Linear(5, 12)
    with torch.no_grad():
        layer.weight.zero_()
        layer.weight[:2] = torch.randn(2, 5)  # five latents, but two pixels
    generator = nn.Sequential(layer, nn.Unflatten(1, (3, 2, 2))).to(device)
    directions = torch.randn(7, 12)
    shares, rank = tangent_shares(generator, torch.zeros(5, device=device), directions)
    assert rank == 2
    expected = directions[:, :2].square().sum(1) / directions.square().sum(1)
    torch.testing.assert_close(shares.float().cpu(), expected)
