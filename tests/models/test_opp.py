import pytest
import torch
from oracles import mlp
from scipy import stats
from torch import nn

from advgeo import fisher
from advgeo.models import OPP, haar_orthogonal


def test_q_is_orthogonal_and_haar():
    matrices = torch.stack([haar_orthogonal(3, seed) for seed in range(500)])
    torch.testing.assert_close(matrices @ matrices.mT, torch.eye(3).expand(500, 3, 3))
    # A coordinate of a uniform point on the sphere is uniform; plain QR makes it negative.
    assert stats.kstest(matrices[:, 0, 0], stats.uniform(-1, 2).cdf).pvalue > 0.01


@pytest.mark.parametrize("shape", [(1, 28, 28), (3, 32, 32), (3, 5, 9)])
def test_fit_standardises_each_channel(device, shape):
    x = 3 * torch.rand(20, *shape, device=device)
    z = OPP(shape[1], shape[0]).to(device).fit(x)(x).cpu()
    torch.testing.assert_close(z.mean((0, 2, 3)), torch.zeros(shape[0]))
    torch.testing.assert_close(z.std((2, 3)).mean(0), torch.ones(shape[0]))


def test_q_is_saved_with_the_model():
    x = torch.rand(4, 3, 6, 6)
    saved, loaded = OPP(6, 3).fit(x), OPP(6, 3)
    assert not torch.equal(saved.Q, loaded.Q)
    loaded.load_state_dict(saved.state_dict())
    assert torch.equal(loaded(x), saved(x))


def test_rotation_keeps_the_eigenvalues_and_turns_the_eigenvectors(device):
    layer, network = OPP(5).to(device), mlp(20, 4).to(device)
    x = torch.randn(3, 1, 5, 4, device=device)
    outer = fisher.spectrum(nn.Sequential(layer, network), x, top=3)
    inner = fisher.spectrum(network, layer.Q @ x, top=3)
    torch.testing.assert_close(outer.values, inner.values)
    assert (layer.Q @ outer.vectors * inner.vectors).sum((2, 3, 4)).abs().min() > 0.9999
