"""The part of a profile that sizes the DMAT experiments."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from advgeo.studies.amounts import Amount, Count
from advgeo.training import Recipe

FGSM_STEP = 1.2


@dataclass(frozen=True)
class UnforeseenBudgets:
    Fog: Amount
    Snow: Amount
    Elastic: Amount
    Gabor: Amount
    JPEG: Amount
    L2: Amount


@dataclass(frozen=True)
class DmatSettings:
    widths: Annotated[tuple[Count, ...], Field(min_length=1)]  # of the classifier
    recipe: Recipe
    seeds: Count  # of AT and DMAT; the other models have one
    beta: Amount
    train_epsilon: Amount  # L∞, on pixels in [0, 1]
    epsilon: Amount  # the same, for the attacks that score the models
    known_steps: Count
    unforeseen_steps: Count
    apgd_steps: Count
    calibration_samples: Count
    train_eta: Amount | None = None  # L∞, in raw W; calibrated if left out
    eta: Amount | None = None
    train_samples: Count | None = None  # the whole split if left out
    test_samples: Count | None = None
    architecture: Literal["small-resnet", "resnet50"] = "small-resnet"  # the first has `widths`
    fgsm_step: Amount = FGSM_STEP  # of OM-FGSM, as a share of its budget
    budgets: UnforeseenBudgets | None = None  # calibrated if left out
    l2_steps: Count | None = None  # stops L2 early, with the step size of `unforeseen_steps`
