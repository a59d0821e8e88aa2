"""Attacks: immutable settings, called as `attack(model, x, y)`."""

from advgeo.attacks.apgd import APGD
from advgeo.attacks.base import Attack, Result
from advgeo.attacks.budgets import Relative
from advgeo.attacks.elastic import Elastic
from advgeo.attacks.fog import Fog
from advgeo.attacks.gabor import Gabor
from advgeo.attacks.jpeg import JPEG
from advgeo.attacks.latent import OMFGSM, OMOSSA, OMPGD
from advgeo.attacks.one_step import FGM, FGSM, OSSA, Noise
from advgeo.attacks.pgd import PGD
from advgeo.attacks.queries import QueriesOnly
from advgeo.attacks.search import Breaking, smallest_budget
from advgeo.attacks.snow import Snow

__all__ = [
    "APGD",
    "FGM",
    "FGSM",
    "JPEG",
    "OMFGSM",
    "OMOSSA",
    "OMPGD",
    "OSSA",
    "PGD",
    "Attack",
    "Breaking",
    "Elastic",
    "Fog",
    "Gabor",
    "Noise",
    "QueriesOnly",
    "Relative",
    "Result",
    "Snow",
    "smallest_budget",
]
