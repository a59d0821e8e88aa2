"""The part of a profile that sizes the DMAT experiments."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from advgeo.amounts import Amount, Count, Epsilon, Seeds, Steps
from advgeo.attacks.latent import FGSM_STEP
from advgeo.training import Recipe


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
    seeds: Seeds  # of AT and DMAT; the other models have one
    beta: Amount
    train_epsilon: Epsilon  # L∞, on pixels in [0, 1]
    epsilon: Epsilon  # the same, for the attacks that score the models
    known_steps: Steps
    unforeseen_steps: Steps
    apgd_steps: Steps
    calibration_samples: Count
    train_eta: Amount | None = None  # L∞, in raw W; calibrated if left out
    eta: Amount | None = None
    train_samples: Count | None = None  # the whole split if left out
    test_samples: Count | None = None
    architecture: Literal["small-resnet", "resnet50"] = "small-resnet"  # the first has `widths`
    fgsm_step: Amount = FGSM_STEP  # of OM-FGSM, as a share of its budget
    budgets: UnforeseenBudgets | None = None  # calibrated if left out
    l2_steps: Steps | None = None  # stops L2 early, with the step size of `unforeseen_steps`

    def __post_init__(self) -> None:
        if self.l2_steps and not self.budgets:
            raise ValueError("l2_steps needs budgets: calibration runs every step")
