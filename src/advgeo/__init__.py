"""The geometry of adversarial examples: Fisher spectra, attacks and defences in PyTorch."""

from advgeo import attacks, data, fisher, models, training
from advgeo.evaluation import Report, evaluate
from advgeo.masking import MaskedGradientWarning

__all__ = [
    "MaskedGradientWarning",
    "Report",
    "attacks",
    "data",
    "evaluate",
    "fisher",
    "models",
    "training",
]
