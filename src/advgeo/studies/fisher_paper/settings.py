"""The part of a profile that sizes the Fisher paper's experiments on one data set."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from advgeo.studies.amounts import Amount, Count
from advgeo.training import Recipe


@dataclass(frozen=True)
class FisherSettings:
    dataset: Literal["mnist", "bundled-mnist"]
    seeds: Count
    recipe: Recipe  # of the surrogate, undefended and OPP models
    evs_recipe: Recipe  # for fine-tuning the undefended model
    mu: Amount
    mu_sweep: Annotated[tuple[Amount, ...], Field(min_length=2)]
    budgets: Annotated[tuple[Amount, ...], Field(min_length=1)]  # ‖δ‖₂ / ‖x‖₂
    spectrum_samples: Count
