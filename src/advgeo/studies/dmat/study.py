"""Which models the DMAT chapters compare, and their verdicts as data frames."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor, nn

from advgeo.amounts import changed
from advgeo.attacks.latent import FGSM_STEP
from advgeo.attacks.unforeseen import UNFORESEEN
from advgeo.checks import check_choice
from advgeo.data.streaming import first
from advgeo.device import default_device
from advgeo.evaluation import Report, evaluate
from advgeo.studies.dmat.calibration import Budgets, Eta
from advgeo.studies.dmat.models import Defended, LatentBudget, OwnNetwork, check_outputs
from advgeo.studies.dmat.scores import Distances, Latent, Pixel, Scored, Unforeseen
from advgeo.studies.dmat.settings import DmatSettings
from advgeo.studies.om_imagenet.study import OmImagenetStudy
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of


class Row(NamedTuple):
    """A loss, and the shares of ε and η that it trains at; 0 if it has no such attack."""

    method: str
    epsilon: float = 0
    eta: float = 0


ROWS = {
    "Normal": Row("Normal"),
    "AT": Row("AT", 1),
    "OM-AT (FGSM)": Row("OM-AT (FGSM)", 0, 1),
    "OM-AT (PGD)": Row("OM-AT (PGD)", 0, 1),
    "DMAT": Row("DMAT", 1, 1),
    "Random-latent": Row("Random-latent", 1, 1),
    "TRADES": Row("TRADES", 1),
    "TRADES-DMAT": Row("TRADES-DMAT", 1, 1),
    "DMAT, ε/2": Row("DMAT", 0.5, 1),
    "DMAT, ε/4": Row("DMAT", 0.25, 1),
    "DMAT, η/2": Row("DMAT", 1, 0.5),
    "DMAT, η/4": Row("DMAT", 1, 0.25),
}
TABLE_4 = ("DMAT", "DMAT, ε/2", "DMAT, ε/4", "DMAT, η/2", "DMAT, η/4")
TABLE_5 = tuple(name for name in ROWS if name not in TABLE_4[1:])
BASELINES = ("Normal", "AT")
REPEATED = ("AT", "DMAT")
FIGURE_3 = ("Normal", "AT", "DMAT")


@dataclass(frozen=True)
class DmatStudy:
    """Budgets are calibrated under the profile's own settings, whatever a `rerun` changes."""

    calibrated: DmatSettings
    manifold: OmImagenetStudy
    rerun: DmatSettings | None = None
    network: OwnNetwork | None = None

    @property
    def settings(self) -> DmatSettings:
        return self.rerun or self.calibrated

    @property
    def store(self) -> Store:
        return self.manifold.store

    def with_settings(self, **changes: float | None) -> "DmatStudy":
        """The study with some settings changed; None leaves a setting as it is."""
        return replace(self, rerun=changed(self.settings, **changes))

    def defended(self, name: str, seed: int = 0) -> Defended:
        check_choice("model", name, list(ROWS))
        row, s = ROWS[name], self.settings
        return Defended(
            self.manifold.projected,
            s.widths,
            s.recipe,
            row.method,
            seed,
            epsilon=row.epsilon * s.train_epsilon if row.epsilon else None,
            eta=self.latent_budget(s.train_eta, row.eta) if row.eta else None,
            beta=s.beta if "TRADES" in row.method else None,
            samples=s.train_samples,
            network=self.network,
            architecture=s.architecture,
            fgsm_step=s.fgsm_step if "FGSM" in row.method else FGSM_STEP,
        )

    def is_fitted(self, model: str, attack: str) -> bool:
        """Whether that attack's budget was calibrated on that model."""
        s = self.settings
        fitted = [] if s.budgets else list(UNFORESEEN)
        return model in BASELINES and attack in fitted + ["OM-PGD"] * (s.eta is None)

    def model(self, name: str) -> nn.Module:
        """Seed 0's model, on the CPU."""
        return self.defended(name).load(self.store).cpu()

    def examples(
        self, read_by: Sequence[str] = (), natural: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        """(x, y, w) for the first test image of each class, among those that the models named in
        `read_by` all get right. With `natural`, x is the original and not g(w)."""
        x, y, w = self.manifold.projected.data(self.store, "test", self.settings.test_samples)
        if natural:
            x = first(self.manifold.natural("test")[0], len(y))
        right = torch.ones_like(y)
        for name in read_by:
            right += evaluate(self.defended(name).load(self.store), (x, y), {}).clean
        # A class that no image satisfies shows the one that most of the models get right.
        rows = torch.stack([(right * (y == label)).argmax() for label in y.unique()])
        return x[rows], y[rows], w[rows]

    def latent_budget(self, eta: float | None, share: float = 1) -> LatentBudget:
        return LatentBudget(self.eta if eta is None else eta, share)

    @property
    def eta(self) -> Eta:
        s = self.calibrated
        return Eta(self._baselines(), s.calibration_samples, s.known_steps)

    @property
    def budgets(self) -> Budgets:
        s = self.calibrated
        fit = self._baselines(), s.calibration_samples, s.unforeseen_steps
        return Budgets(*fit, s.epsilon, s.known_steps, s.budgets, s.l2_steps)

    def verdicts(self, names: Sequence[str], natural: bool = False) -> pd.DataFrame:
        """Whether each model was right: a row a model, seed and image, and a column an attack.

        "Worst" is whether an image survived all the attacks of the tables.
        """
        scores = self._scores(names, natural)
        self.store.ensure(stage for stages in scores.values() for stage in stages)
        return _frame_of(
            {cell: [report_of(self.store.record(s)) for s in own] for cell, own in scores.items()}
        )

    def verdicts_of(self, name: str, model: nn.Module) -> pd.DataFrame:
        """The same for someone else's model, at the frozen budgets. It stores nothing."""
        check_outputs(model.to(default_device()), self.manifold.projector.generator)
        (stages,) = self._scores(["Normal"], natural=False).values()
        return _frame_of({(name, 0): [stage.report_on(model, self.store) for stage in stages]})

    def distances(self) -> pd.DataFrame:
        """The shortest L2 step that breaks each natural test image: a column a model."""
        stages = self._distances()
        self.store.ensure(stages.values())
        records = {name: self.store.record(stage) for name, stage in stages.items()}
        return pd.DataFrame({name: r.tensors["l2"].numpy() for name, r in records.items()})

    def stages(self) -> list[Stage]:
        scores = [*self._scores(list(ROWS), False).values(), *self._scores(TABLE_5, True).values()]
        measured = [*(stage for stages in scores for stage in stages), *self._distances().values()]
        earliest = [*self._baselines(), self.eta, self.budgets]
        return list(dict.fromkeys([*earliest, *self.published_weights(), *measured]))

    def stages_of(self, names: Sequence[str]) -> list[Stage]:
        """What `verdicts` reads for these models, on projections and on natural images."""
        scores = [*self._scores(names, False).values(), *self._scores(names, True).values()]
        return [stage for stages in scores for stage in stages]

    def published_weights(self) -> list[Stage]:
        return [self.defended(*cell) for cell in self._cells(list(ROWS))]

    def _baselines(self) -> tuple[Defended, ...]:
        return tuple(replace(self, rerun=None).defended(name) for name in BASELINES)

    def _cells(self, names: Sequence[str]) -> list[tuple[str, int]]:
        seeds = {name: self.settings.seeds if name in REPEATED else 1 for name in names}
        return [(name, seed) for name in names for seed in range(seeds[name])]

    def _scores(self, names: Sequence[str], natural: bool) -> dict[tuple[str, int], list[Scored]]:
        s = self.settings
        suites: list = [
            Pixel(s.epsilon, s.known_steps, None if natural else s.apgd_steps),
            Unforeseen(self.budgets),
            *([] if natural else [Latent(self.latent_budget(s.eta), s.known_steps)]),
        ]
        return {
            cell: [Scored(self.defended(*cell), natural, s.test_samples, suite) for suite in suites]
            for cell in self._cells(names)
        }

    def _distances(self) -> dict[str, Distances]:
        s = self.settings
        return {
            n: Distances(self.defended(n), True, s.test_samples, s.known_steps) for n in FIGURE_3
        }


def _frame_of(cells: Mapping[tuple[str, int], Sequence[Report]]) -> pd.DataFrame:
    frames = {}
    for cell, reports in cells.items():
        columns = {"Clean": reports[0].clean}
        columns |= {name: right for report in reports for name, right in report.correct.items()}
        frames[cell] = pd.DataFrame({name: right.numpy() for name, right in columns.items()})
    frame = pd.concat(frames, names=["model", "seed", "image"])
    return frame.assign(Worst=frame.filter(["PGD", "APGD", "OM-PGD", *UNFORESEEN]).all(axis=1))
