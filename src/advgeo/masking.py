"""A model whose gradient is zero has not been attacked, and must not pass for robust."""

import warnings

from torch import Tensor


class MaskedGradientWarning(UserWarning):
    """The model's gradient gave an attack, or the Fisher matrix, nothing to work with."""


def warn_of_flat_gradients(flat: Tensor, context: str = "") -> None:
    """Warn the user's line of code, if any sample is marked in `flat`."""
    if count := int(flat.sum()):
        warnings.warn(
            f"{context}The input gradient is zero or NaN for {count} of {len(flat)} samples, so "
            "these results say nothing about robustness. Look for rounding, thresholds or dead "
            "units in the model, or attack a differentiable surrogate with evaluate(source=...).",
            MaskedGradientWarning,
            stacklevel=3,
        )
