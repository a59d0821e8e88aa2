"""The six attacks that Lin et al. keep out of training (their Table 3), by name."""

from advgeo.attacks.elastic import Elastic
from advgeo.attacks.fog import Fog
from advgeo.attacks.gabor import Gabor
from advgeo.attacks.iterative import Iterative
from advgeo.attacks.jpeg import JPEG
from advgeo.attacks.pgd import PGD
from advgeo.attacks.snow import Snow

# Each budget in the authors' code, at 256 px, and the power of the side by which it must grow to
# mean as much for each pixel.
_PAPERS_BUDGETS = {
    "Fog": (128 / 255, 0),
    "Snow": (0.0625, 0),
    "Elastic": (0.5, 0),
    "Gabor": (12.5 / 255, 0),
    "JPEG": (1024, 2),
    "L2": (600 / 255, 1),
}
UNFORESEEN = tuple(_PAPERS_BUDGETS)


def unforeseen_attack(name: str, eps: float, steps: int) -> Iterative:
    """One of UNFORESEEN, with the paper's ratio of step size to budget."""
    if name == "L2":
        return PGD(eps, 2 * eps / steps**0.5, steps, norm="l2")
    kinds = {kind.__name__: kind for kind in (Fog, Snow, Elastic, Gabor, JPEG)}
    return kinds[name](eps, steps=steps)


def papers_budget(name: str, pixels: int) -> float:
    """The authors' budget for one of UNFORESEEN, scaled to images of this many pixels."""
    eps, power = _PAPERS_BUDGETS[name]
    return eps * (pixels / 256**2) ** (power / 2)
