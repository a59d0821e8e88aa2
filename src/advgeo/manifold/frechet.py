"""The Fréchet distance between Gaussians fitted to two sets of features (Heusel et al. 2017).

    d² = ‖μ - μ'‖² + tr(Σ + Σ' - 2 (Σ^½ Σ' Σ^½)^½)

With Inception's features this is FID. Values on other features cannot be compared with FIDs.
"""

import torch
from torch import Tensor


def frechet_distance(features: Tensor, others: Tensor) -> float:
    """d² for two matrices with a row for each image."""
    if min(len(features), len(others)) < 2:
        raise ValueError("A Fréchet distance needs at least two images on each side.")
    first, second = features.cpu().double(), others.cpu().double()
    covariance, other_covariance = first.T.cov(), second.T.cov()
    values, vectors = torch.linalg.eigh(covariance)
    root = vectors * values.clamp(min=0).sqrt()
    overlap = torch.linalg.eigvalsh(root.T @ other_covariance @ root).clamp(min=0).sqrt().sum()
    shift = (first.mean(0) - second.mean(0)).square().sum()
    return float(shift + covariance.trace() + other_covariance.trace() - 2 * overlap)
