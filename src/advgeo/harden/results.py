"""What hardening gives: the models, and their Table 5."""

from dataclasses import dataclass

import pandas as pd
import torch
from torch import nn

from advgeo.attacks.unforeseen import UNFORESEEN
from advgeo.evaluation.report import summary
from advgeo.evaluation.sanity import UNBOUNDED, masking_checks
from advgeo.studies.dmat.study import DmatStudy

COLUMNS = ("Clean", "PGD", "APGD", "OM-PGD", *UNFORESEEN, "Worst")


@dataclass(frozen=True, eq=False, repr=False)
class Hardened:
    """The trained `models` by method, on the CPU, their Table 5, and the checks of its attacks.

    `table` has a row for each kind of images ("natural" or "projected"), method and attack.
    """

    models: dict[str, nn.Module]
    classes: tuple[str, ...]
    budgets: dict[str, float]
    table: pd.DataFrame
    checks: pd.DataFrame

    def __repr__(self) -> str:
        parts = []
        for images, rows in self.table.groupby("images", sort=False):
            wide = rows.pivot_table("accuracy", "method", "attack", sort=False)
            cells = (100 * wide).rename_axis(index=None, columns=None).round(1).to_string()
            parts.append(f"Accuracy in % on {rows['n'].iloc[0]} {images} test images:\n{cells}")
        # The other checks can fail by the luck of one image.
        if not self.checks["passes"][UNBOUNDED]:
            parts.append("Do not believe these accuracies: even an unbounded attack fails.")
        return "\n\n".join(parts)


def results_of(study: DmatStudy, methods: dict[str, str]) -> Hardened:
    names = list(methods.values())
    frames = {"natural": study.verdicts(names, natural=True), "projected": study.verdicts(names)}
    rows = []
    for images, verdicts in frames.items():
        for short, name in methods.items():
            own = {c: torch.tensor(v.to_numpy()) for c, v in verdicts.loc[name].items()}
            rows += [
                {"images": images, "method": short, "attack": attack}
                | summary(own["Clean"], own[attack])
                | {"fitted": study.is_fitted(name, attack)}
                for attack in COLUMNS
                if attack in own
            ]
    eta = study.latent_budget(study.settings.eta).value(study.store)
    unforeseen = study.store.record(study.budgets).metrics["budgets"]
    return Hardened(
        models={short: study.model(name) for short, name in methods.items()},
        classes=study.manifold.source.class_names,
        budgets={"PGD": study.settings.epsilon, "OM-PGD": eta} | unforeseen,
        table=pd.DataFrame(rows),
        checks=masking_checks(frames["projected"].groupby("model").mean()),
    )
