"""How much of a record is measured again, and how far other hardware may move it."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor

from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError

# Hundreds of steps amplify rounding, so other hardware changes more verdicts than after one.
LONG_ATTACK_IMAGES = 24
LONG_ATTACK_TOLERANCE = 1 / 8


def long_attack_images(samples: int | None, full: bool) -> int | None:
    """How many of a stage's `samples` to attack; None is a whole split."""
    return samples if full else min(LONG_ATTACK_IMAGES, samples or LONG_ATTACK_IMAGES)


def check_close(
    name: str, stored: Tensor | float, fresh: Tensor | float, tolerance: float = 0.01
) -> None:
    """Raise unless every value was measured again to within `tolerance` of itself."""
    error = float((torch.as_tensor(fresh) / stored - 1).abs().max())
    if math.isnan(error) or error > tolerance:
        raise MismatchError(f"its {name} differs by up to {error:.1%}")


def check_mostly_close(record: Record, fresh: Mapping[str, Tensor]) -> None:
    """Raise unless nearly all the first entries of each tensor come out within a tenth."""
    for name, now in fresh.items():
        before = record.tensors[name][: len(now)].double()
        slack = 0.02 * record.tensors[name].double().nan_to_num(posinf=0).mean()
        differ = ~torch.isclose(now.double(), before, rtol=0.1, atol=float(slack))
        if differ.double().mean() > LONG_ATTACK_TOLERANCE:
            raise MismatchError(f"{int(differ.sum())} of its {name} entries differ by over 10%")
