"""Two routes to the top eigenpairs of AᵀA, both through the small matrix A Aᵀ.

Each returns eigenvalues (batch, top), descending, and the unnormalised eigenvectors Aᵀw.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from advgeo.fisher.factor import Factor

RESIDUAL = 1e-3  # Lanczos stops once ‖Gu - λu‖ is this share of λ
PASSES_A_PAIR = 24  # roughly what Lanczos spends on each eigenpair


def prefers_lanczos(classes: int, top: int) -> bool:
    return classes - 1 > PASSES_A_PAIR * top


def exact(factor: Factor, top: int) -> tuple[Tensor, Tensor]:
    """Diagonalise the whole Gram matrix: k - 1 backward passes."""
    jacobian = factor.jacobian()
    values, w = _top_pairs(factor.gram(jacobian), top)
    return values, F.normalize(factor.mix(w), dim=2, eps=1e-300).to(jacobian) @ jacobian


def lanczos(factor: Factor, top: int) -> tuple[Tensor, Tensor]:
    """Block Lanczos with full reorthogonalisation: two passes a step for each eigenpair."""
    shape = len(factor.scale), top, factor.rank
    rng = torch.Generator().manual_seed(0)
    start = torch.randn(shape[1:], generator=rng, dtype=torch.float64, device="cpu")
    # Weighting by probability starts near the answer, and is free.
    block = factor.mix(start.to(factor.scale).expand(shape))
    basis, products, pulled = block[:, :0], block[:, :0], []
    while True:
        known = basis.shape[1]
        block = torch.linalg.qr(torch.cat([basis, block], 1).mT).Q.mT[:, known:]
        pulled.append(factor.transposed_times(block))
        basis = torch.cat([basis, block], 1)
        products = torch.cat([products, factor.times(pulled[-1])], 1)
        values, w = _top_pairs(basis @ products.mT, top)
        block = w @ products - values[..., None] * (w @ basis)
        noise = 100 * torch.finfo(pulled[0].dtype).eps * values[:, :1]
        converged = block.norm(dim=2) <= RESIDUAL * values + noise
        if converged.all() or basis.shape[1] == factor.rank:
            return values, w.to(pulled[0]) @ torch.cat(pulled, 1)


def _top_pairs(matrix: Tensor, top: int) -> tuple[Tensor, Tensor]:
    if not matrix.isfinite().all():
        raise ValueError("The model's gradient with respect to its input holds NaN or infinity.")
    values, vectors = torch.linalg.eigh(matrix)
    return values[:, -top:].flip(1).clamp(min=0), vectors[..., -top:].flip(2).mT
