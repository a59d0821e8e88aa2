"""The parts of a profile that size the Fisher paper's experiments."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal

from pydantic import Field

from advgeo.amounts import Amount, Count, Seeds, Steps
from advgeo.training import Recipe

Share = Annotated[Amount, Field(gt=0, lt=1)]


@dataclass(frozen=True)
class Effort:
    """How hard the attackers try that the paper leaves out."""

    samples: Count  # the first test images
    steps: Steps  # of PGD
    apgd_steps: Steps
    queries: Annotated[Steps, Field(ge=2)]  # for each estimated gradient


@dataclass(frozen=True)
class PaperSettings:
    dataset: str
    seeds: Seeds
    recipe: Recipe  # of the surrogate, undefended and OPP models
    evs_recipe: Recipe  # for fine-tuning the undefended model
    mu: Amount
    budgets: Annotated[tuple[Amount, ...], Field(min_length=1)]  # ‖δ‖₂ / ‖x‖₂
    _: KW_ONLY
    opp_recipe: Recipe | None = None  # of the augmented OPP model, in place of `recipe`
    plain_opp_recipe: Recipe | None = None  # the same without augmentation


@dataclass(frozen=True)
class FisherSettings(PaperSettings):
    dataset: Literal["mnist", "bundled-mnist"]
    mu_sweep: Annotated[tuple[Amount, ...], Field(min_length=2)]
    spectrum_samples: Count


@dataclass(frozen=True)
class CifarSettings(PaperSettings):
    dataset: Literal["cifar10", "bundled-rgb"]
    width: Annotated[Amount, Field(gt=0)]  # of MobileNetV2
    epsilon: Amount  # of the attackers that the paper leaves out
    effort: Effort
    opp_width: Annotated[Amount, Field(gt=0)] | None = None  # in place of `width`


@dataclass(frozen=True)
class ProbeSettings:
    dataset: Literal["mnist", "bundled-mnist"]
    seeds: Seeds
    recipe: Recipe  # of every model
    epsilon: Amount  # ‖δ‖₂ / ‖x‖₂, of the attacks that score the models
    train_epsilon: Amount  # the same, for adversarial training and the trace penalty
    mu: Amount
    smoothing: Share
    wide: Count  # how many times as many channels the larger LeNet has
    shares: Annotated[tuple[Share, ...], Field(min_length=1)]  # of the data, for weaker models
    ensemble: Annotated[Seeds, Field(ge=2)]
    effort: Effort
