import copy

import pytest
import torch
from oracles import Wrapped, dense_fisher, linear, mlp, normed_network
from torch import nn

from advgeo import fisher
from advgeo.models import LeNet5


def dense_spectrum(model, x, top):
    model = copy.deepcopy(model).double().cpu()
    matrices = torch.stack([dense_fisher(model, sample) for sample in x.double().cpu()])
    values, vectors = torch.linalg.eigh(matrices)
    return values.flip(1)[:, :top], vectors.flip(2)[..., :top].mT


def assert_matches_dense(model, x, top, tolerance):
    found = fisher.spectrum(model, x, top=top)
    values, vectors = dense_spectrum(model, x, top)
    assert found.vectors.shape == (len(x), top, *x.shape[1:])
    torch.testing.assert_close(found.values.double().cpu(), values, rtol=tolerance, atol=0)
    cosines = (found.vectors.flatten(2).double().cpu() * vectors).sum(2).abs()
    assert cosines.min() > 1 - tolerance


def assert_orthonormal(vectors):
    gram = vectors.flatten(2) @ vectors.flatten(2).mT
    identity = torch.eye(gram.shape[1]).to(gram).expand_as(gram)
    torch.testing.assert_close(gram, identity, atol=1e-5, rtol=0)


@pytest.mark.parametrize(("classes", "top"), [(2, 1), (3, 2), (10, 1), (10, 9)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-9), (torch.float32, 1e-3)])
def test_spectrum_matches_a_dense_eigendecomposition(device, classes, top, dtype, tolerance):
    x = torch.randn(5, 2, 3, 4, dtype=dtype, device=device)
    assert_matches_dense(mlp(24, classes).to(device, dtype), x, top, tolerance)


def test_spectrum_of_convolutional_networks_matches_dense(device):
    assert_matches_dense(LeNet5().to(device), torch.randn(2, 1, 28, 28, device=device), 3, 1e-3)
    assert_matches_dense(normed_network().to(device), torch.rand(2, 3, 8, 8), 2, 1e-3)


def test_rank_is_bounded_by_the_input_when_that_is_smaller(device):
    model, x = mlp(2, 10).to(device), torch.randn(4, 2)
    assert_matches_dense(model, x, 2, 1e-3)
    with pytest.raises(ValueError, match="at most 2"):
        fisher.spectrum(model, x, top=3)


@pytest.mark.parametrize("bias", [(200.0, -200.0), (200.0, -190.0, -200.0), (200.0, 200.0, -200.0)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_saturated_predictions_give_the_dense_direction(device, bias, dtype):
    weight = torch.randn(len(bias), 6, dtype=dtype)
    model = linear(weight, torch.tensor(bias, dtype=dtype)).to(device)
    x = 0.1 * torch.randn(3, 6, dtype=dtype)
    found = fisher.spectrum(model, x, top=len(bias) - 1)
    values, vectors = dense_spectrum(model, x, 1)
    torch.testing.assert_close(found.values[:, :1], values.to(dtype), rtol=1e-3, atol=0)
    assert (found.vectors[:, :1] * vectors).sum(2).abs().min() > 1 - 1e-5
    assert found.values.isfinite().all()
    assert_orthonormal(found.vectors)


def test_direction_survives_when_even_float64_underflows(device):
    weight = torch.randn(3, 6)
    model = linear(weight, torch.tensor([5000.0, 0.0, -5000.0])).to(device)
    found = fisher.spectrum(model, torch.zeros(1, 6), top=2)
    assert (found.values == 0).all()
    assert torch.cosine_similarity(found.vectors[0, 0], weight[1] - weight[0], 0).abs() > 0.99999
    assert_orthonormal(found.vectors)


@pytest.mark.parametrize("sharpness", [1, 10, 100])
@pytest.mark.parametrize("top", [1, 3])
def test_lanczos_matches_dense_in_far_fewer_passes(device, sharpness, top):
    model = mlp(20, 500).to(device)
    model[-1].weight.data *= sharpness
    x, passes = torch.randn(4, 20, device=device), []
    assert_matches_dense(model.double(), x.double(), top, 2e-3)
    counted = Wrapped(model, after=lambda z: (z.register_hook(passes.append), z)[1])
    fisher.spectrum(counted, x.double(), top=top)
    assert 0 < len(passes) < 100


def test_lanczos_finds_a_repeated_eigenvalue(device):
    # Uniform predictions of an identity map: G = (I - 11ᵀ/k) / k.
    model = linear(torch.eye(100), torch.zeros(100)).to(device)
    found = fisher.spectrum(model, torch.zeros(2, 100), top=3)
    torch.testing.assert_close(found.values, torch.full((2, 3), 0.01))
    assert_orthonormal(found.vectors)


def test_many_classes_work_through_attention(device):
    attention = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True)
    model = nn.Sequential(attention, nn.Flatten(), nn.Linear(24, 100)).eval().to(device)
    assert_matches_dense(model, torch.randn(2, 3, 8), 1, 2e-3)


class OnceDifferentiable(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return 2 * x

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context, gradient):
        return 2 * gradient


@pytest.mark.parametrize(
    "layer", [OnceDifferentiable.apply, lambda x: x + OnceDifferentiable.apply(x.flip(1))]
)
def test_many_classes_work_without_a_second_derivative(device, layer):
    assert_matches_dense(Wrapped(mlp(6, 60), layer).to(device), torch.randn(2, 6), 1, 2e-3)


def test_trace_and_product_match_dense(device):
    model = mlp(12, 5).double()
    x, v = torch.randn(2, 7, 3, 4, dtype=torch.float64)
    matrices = torch.stack([dense_fisher(model, sample) for sample in x])
    model.to(device)
    traces = matrices.diagonal(dim1=1, dim2=2).sum(1)
    torch.testing.assert_close(fisher.trace(model, x, batch_size=3), traces)
    products = (matrices @ v.reshape(7, 12, 1)).view_as(v)
    torch.testing.assert_close(fisher.matvec(model, x, v, batch_size=3), products)


def test_kl_divergence_is_half_the_quadratic_form():
    model, x = mlp(6, 4).double(), torch.randn(3, 6, dtype=torch.float64)
    found = fisher.spectrum(model, x)
    p, q = model(x).softmax(1), model(x + 1e-4 * found.vectors[:, 0]).softmax(1)
    kl = (p * (p / q).log()).sum(1)
    torch.testing.assert_close(kl, 0.5e-8 * found.values[:, 0], rtol=1e-3, atol=0)


def test_a_huge_input_needs_no_square_matrix(device):
    weight = torch.randn(2, 1_000_000) / 1000
    found = fisher.spectrum(linear(weight, torch.zeros(2)).to(device), torch.zeros(1, 1_000_000))
    expected = (weight[0] - weight[1]).double().square().sum() / 4
    assert found.values.item() == pytest.approx(expected.item(), rel=1e-3)


@pytest.mark.parametrize("top", [0, -1, 1.5, 3])
def test_an_impossible_top_is_refused(top):
    with pytest.raises(ValueError, match="top"):
        fisher.spectrum(mlp(6, 3), torch.randn(2, 6), top=top)
