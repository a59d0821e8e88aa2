import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm

from advgeo.manifold.frechet import frechet_distance


def test_it_agrees_with_the_formula_through_a_matrix_square_root():
    first, second = torch.randn(50, 4) @ torch.randn(4, 4), torch.randn(60, 4) + 1
    a, b = np.cov(first.T.numpy()), np.cov(second.T.numpy())
    expected = (first.mean(0) - second.mean(0)).square().sum() + np.trace(a + b - 2 * sqrtm(a @ b))
    assert frechet_distance(first, second) == pytest.approx(float(expected), rel=1e-5)


def test_a_shifted_copy_is_the_squared_shift_away_even_with_few_samples():
    features = torch.randn(3, 8)
    assert frechet_distance(features, features + 2) == pytest.approx(8 * 4, abs=1e-4)


def test_one_image_is_refused():
    with pytest.raises(ValueError, match="at least two"):
        frechet_distance(torch.zeros(1, 3), torch.zeros(5, 3))
