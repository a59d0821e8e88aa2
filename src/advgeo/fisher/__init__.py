"""The Fisher matrix of a model's input: G = Σ_i p_i g_i g_iᵀ, with g_i = ∇_x log p_i.

For logits z with Jacobian J it equals Jᵀ (diag p - p pᵀ) J, so its rank is below the number of
classes, and the d × d matrix is never needed. KL(p(x) ‖ p(x + δ)) = ½ δᵀGδ + O(‖δ‖³), which is
Naddeo et al.'s Eq. 13. The model may be any differentiable map to logits, such as a classifier
after a generator.
"""

from advgeo.fisher.operations import Spectrum, matvec, spectrum, trace

__all__ = ["Spectrum", "matvec", "spectrum", "trace"]
