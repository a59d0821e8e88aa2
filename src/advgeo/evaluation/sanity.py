"""Signs that a model's gradients mislead the attacks on it (Athalye et al. 2018, section 3.1)."""

import pandas as pd

from advgeo.attacks import PGD, Attack
from advgeo.attacks.iterative import step_share

# Pairs of a stronger attack and a weaker one, and by how much the stronger may leave more accuracy.
ORDERINGS = {
    "More PGD steps never help": ([("PGD", "PGD, steps / 5"), ("PGD, steps × 4", "PGD")], 0.0),
    "More OM-PGD steps never help": ([("OM-PGD", "OM-PGD, steps / 5")], 0.0),
    "A larger ε never helps": ([("PGD, ε × 2", "PGD"), ("PGD, ε × 4", "PGD, ε × 2")], 0.0),
    "A larger η never helps": ([("OM-PGD", "OM-PGD, η / 2"), ("OM-PGD, η × 2", "OM-PGD")], 0.0),
    "APGD is not far below PGD": ([("PGD", "APGD")], 0.05),
}
UNBOUNDED = "An unbounded attack reaches zero"
WITHIN_EPSILON = "PGD", "PGD, steps / 5", "PGD, steps × 4"  # of `pgd_family`


def pgd_family(eps: float, steps: int) -> dict[str, Attack]:
    """PGD, and the variations of it that `masking_checks` compares."""
    share = step_share(steps)

    def pgd(eps: float, steps: int = steps) -> PGD:
        return PGD(eps, share * eps, steps)

    return {
        "PGD": pgd(eps),
        "PGD, steps / 5": pgd(eps, -(-steps // 5)),
        "PGD, steps × 4": pgd(eps, 4 * steps),
        "PGD, ε × 2": pgd(2 * eps),
        "PGD, ε × 4": pgd(4 * eps),
        "PGD, unbounded": PGD(1.0, 0.05, max(steps, 50)),  # enough steps to cross the range
    }


def masking_checks(accuracy: pd.DataFrame) -> pd.DataFrame:
    """Each sign's largest value over the rows of `accuracy`, which has a column an attack.

    A sign is left out if an attack that it compares is missing.
    """
    rows = {
        name: (max((accuracy[strong] - accuracy[weak]).max() for strong, weak in pairs), limit)
        for name, (pairs, limit) in ORDERINGS.items()
        if all(attack in accuracy for pair in pairs for attack in pair)
    }
    rows[UNBOUNDED] = accuracy["PGD, unbounded"].max(), 0.0
    frame = pd.DataFrame.from_dict(rows, orient="index", columns=["worst", "limit"])
    return frame.assign(passes=frame["worst"] <= frame["limit"]).rename_axis("check")
