"""What an audit will run and demand, read from what the user typed."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

from advgeo.amounts import Amount, Count, Epsilon, Steps, choices, pairs
from advgeo.attacks import APGD, OSSA, Attack
from advgeo.attacks.unforeseen import UNFORESEEN, papers_budget, unforeseen_attack
from advgeo.evaluation.sanity import pgd_family

ATTACKS = ("PGD", "APGD", "OSSA", *UNFORESEEN)
CLEAN, WORST = "clean", "worst"
EXTRAS = ("curve", "fisher", "masking")
MOST_BRIGHTNESS = 4
UNITS = {"PGD": "L∞", "APGD": "L∞", "OSSA": "L2", "L2": "L2", "Elastic": "pixels"}
UNITS |= {"JPEG": "half steps"} | dict.fromkeys(("Fog", "Snow", "Gabor"), "brightness")


class Plan(BaseModel):
    """The options of `audit`, which documents them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    attacks: Annotated[tuple[str, ...], choices(ATTACKS), Field(min_length=1)] = ATTACKS
    epsilon: Epsilon = 4 / 255
    budgets: Annotated[dict[str, Amount], pairs(("OSSA", *UNFORESEEN))] = {}
    steps: Steps | None = None
    limit: Count | None = None
    without: Annotated[tuple[str, ...], choices(EXTRAS)] = ()
    fail_under: Annotated[
        dict[str, Annotated[Amount, Field(le=1)]], pairs((CLEAN, *ATTACKS, WORST))
    ] = {}
    seed: Annotated[int, Field(ge=0)] = 0

    @model_validator(mode="after")
    def _fits_the_attacks(self) -> "Plan":
        if unused := {*self.budgets, *self.fail_under} - {CLEAN, WORST, *self.attacks}:
            raise ValueError(f"{', '.join(sorted(unused))} must be among the attacks")
        for name in "Fog", "Gabor":
            if (eps := self.budgets.get(name, 0)) > MOST_BRIGHTNESS:
                raise ValueError(f"white is 1, so for {name} you may mean {eps:g}/255")
        return self

    @property
    def pgd_steps(self) -> int:
        return self.steps or 50

    def scored(self, pixels: int) -> dict[str, Attack]:
        """The chosen attacks, for images of this many pixels."""
        budgets = {name: papers_budget(name, pixels) for name in UNFORESEEN} | self.budgets
        attacks = {
            "PGD": pgd_family(self.epsilon, self.pgd_steps)["PGD"],
            "APGD": APGD(self.epsilon, steps=self.steps or 100),
            "OSSA": OSSA(budgets.get("OSSA", budgets["L2"])),
        } | {name: unforeseen_attack(name, budgets[name], self.steps or 200) for name in UNFORESEEN}
        return {name: attacks[name] for name in self.attacks}
