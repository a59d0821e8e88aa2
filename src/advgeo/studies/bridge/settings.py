"""The part of a profile that sizes our own experiments."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from advgeo.amounts import Amount, Count, Seeds, Steps
from advgeo.studies.fisher_paper.quoted import EPSILON
from advgeo.training import Recipe


@dataclass(frozen=True)
class BridgeSettings:
    samples: Annotated[Count, Field(ge=2)]  # the first test images, for spectra and budgets
    tangent_samples: Annotated[Count, Field(ge=2)]
    search_steps: Steps  # of PGD, at each budget that the search tries
    rotations: Annotated[tuple[Count, ...], Field(min_length=1)]  # how many Qs a model draws from
    table_seeds: Seeds  # each splits the table anew
    table_budgets: Annotated[tuple[Amount, ...], Field(min_length=1)]  # ‖δ‖₂ / ‖x‖₂
    table_recipe: Recipe

    def __post_init__(self) -> None:
        if EPSILON not in self.table_budgets:
            raise ValueError(f"table_budgets must hold {EPSILON}, at which the claims are tested")
