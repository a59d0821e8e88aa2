"""Per-sample verdicts, and the figures that follow from them."""

import functools
import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch
from torch import Tensor

if TYPE_CHECKING:
    import pandas as pd

WORST_CASE = "worst case"


@dataclass(frozen=True, eq=False)
class Report:
    """Whether the model was right on each sample: in `clean`, and under each attack."""

    clean: Tensor
    correct: dict[str, Tensor]

    @property
    def worst_case(self) -> Tensor:
        """Whether each sample survived every attack."""
        return torch.stack(list(self.correct.values()) or [self.clean]).all(0)

    def to_frame(self, worst_case: bool = False) -> "pd.DataFrame":
        """A row for each attack, and with `worst_case` one more for all of them together."""
        import pandas as pd  # slow to import

        verdicts = self.correct | ({WORST_CASE: self.worst_case} if worst_case else {})
        rows = {name: summary(self.clean, correct) for name, correct in verdicts.items()}
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("attack")

    def __repr__(self) -> str:
        return self.to_frame(worst_case=len(self.correct) != 1).round(4).to_string()


def summary(clean: Tensor, correct: Tensor) -> dict[str, float]:
    """Accuracy with its 95% Wilson interval, and two measures of the damage.

    `fooling_ratio` is the signed net loss of accuracy, Naddeo et al.'s Eq. 20. `flipped` is the
    share of correct answers turned wrong, which is what their text describes. Both are NaN if
    the model is never right.
    """
    n, before, after = len(clean), int(clean.sum()), int(correct.sum())
    low, high = wilson_interval(after, n)
    return {
        "n": n,
        "clean_accuracy": before / n,
        "accuracy": after / n,
        "accuracy_low": low,
        "accuracy_high": high,
        "fooling_ratio": (before - after) / before if before else math.nan,
        "flipped": int((clean & ~correct).sum()) / before if before else math.nan,
    }


@functools.lru_cache(maxsize=4096)
def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% Wilson score interval of a proportion."""
    from scipy.stats import binomtest  # slow to import

    low, high = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)
