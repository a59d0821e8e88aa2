"""Which models our own experiments use, and their results as data frames."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import get_args

import pandas as pd

from advgeo.evaluation.report import summary
from advgeo.studies.bridge.latent import Geometry, Race, Tangents
from advgeo.studies.bridge.rotations import Drawing, DrawnTrial, Knowledge, RotatedOverlap
from advgeo.studies.bridge.settings import BridgeSettings
from advgeo.studies.bridge.tabular import ATTACKS, TABLES, TableTrial
from advgeo.studies.dmat.study import TABLE_5, DmatStudy
from advgeo.studies.fisher_paper.attacked import Trial, fooling_frame
from advgeo.studies.fisher_paper.probes import MODELS, ProbeStudy
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of

PAIR = MODELS[:2]  # undefended and OPP


@dataclass(frozen=True)
class BridgeStudy:
    settings: BridgeSettings
    dmat: DmatStudy
    probes: ProbeStudy

    @property
    def store(self) -> Store:
        return self.dmat.store

    def races(self) -> pd.DataFrame:
        """Whether each model was right: a row a model and image, and a column a latent attack.

        An image that is misread to begin with counts as wrong, even if a step corrects it.
        """
        reports = {name: report_of(record) for name, record in self._records(self._races()).items()}
        frame = _by_image({name: {"Clean": r.clean} | r.correct for name, r in reports.items()})
        return frame.mul(frame["Clean"], axis=0)

    def geometry(self) -> pd.DataFrame:
        """A row a model and image, with the measures of `Geometry`."""
        return _by_image({name: r.tensors for name, r in self._records(self._geometry()).items()})

    def tangents(self) -> pd.DataFrame:
        """A row a model and image, with the measures of `Tangents`."""
        found, places = self.store.record(self._tangents()).tensors, range(len(TABLE_5))
        columns = [{k: t[:, i] if t.ndim == 2 else t for k, t in found.items()} for i in places]
        return _by_image(dict(zip(TABLE_5, columns, strict=True)))

    def drawings(self) -> pd.DataFrame:
        """Each attacker against models that draw from `count` Qs, as in `ProbeStudy`'s frames."""
        return fooling_frame(self.store, self._drawings(), ["count", "attacker", "seed"])

    def overlaps(self) -> pd.DataFrame:
        """A row a model and seed: its mean squared cosine with a surrogate, and chance's."""
        means = {
            cell: record.tensors["squared cosines"].double().mean(0).tolist()
            for cell, record in self._records(self._overlaps()).items()
        }
        index = pd.MultiIndex.from_tuples(means, names=["model", "seed"])
        return pd.DataFrame(means.values(), index, ["measured", "expected"])

    def tables(self) -> pd.DataFrame:
        """A row for each table, model, seed, attack and budget, with a report's figures."""
        rows = []
        for (table, model, seed), record in self._records(self._tables()).items():
            report, cell = report_of(record), {"table": table, "model": model, "seed": seed}
            for attack, eps in itertools.product(ATTACKS, self.settings.table_budgets):
                figures = summary(report.clean, report.correct[f"{attack} {eps:g}"])
                rows.append(cell | {"attack": attack, "epsilon": eps} | figures)
        return pd.DataFrame(rows)

    def stages(self) -> list[Stage]:
        drawings = self._drawings().values()
        groups: list[Mapping] = [self._overlaps(), self._tables(), self._races(), self._geometry()]
        measured = [stage for group in groups for stage in group.values()]
        models = [trial.target for trial in drawings]
        return list(dict.fromkeys([*models, *drawings, *measured, self._tangents()]))

    def published_weights(self) -> list[Stage]:
        return []

    def _records(self, stages: Mapping) -> dict:
        self.store.ensure(stages.values())
        return {cell: self.store.record(stage) for cell, stage in stages.items()}

    def _races(self) -> dict[str, Race]:
        s = self.dmat.settings
        eta = self.dmat.latent_budget(s.eta)
        return {n: Race(self.dmat.defended(n), eta, s.known_steps, s.test_samples) for n in TABLE_5}

    def _geometry(self) -> dict[str, Geometry]:
        s, eta = self.settings, self.dmat.latent_budget(None)
        return {n: Geometry(self.dmat.defended(n), eta, s.search_steps, s.samples) for n in TABLE_5}

    def _tangents(self) -> Tangents:
        return Tangents(tuple(map(self.dmat.defended, TABLE_5)), self.settings.tangent_samples)

    def _drawings(self) -> dict[tuple, Trial]:
        s, trials = self.probes.settings, {}
        for count, seed in itertools.product((1, *self.settings.rotations), range(s.seeds)):
            target = Drawing(s.dataset, s.recipe, seed, count=count)
            trials[count, "transfer", seed] = self.probes.trial(target)
            for knowledge in get_args(Knowledge):
                trials[count, knowledge, seed] = DrawnTrial(
                    target, (s.epsilon,), attacks=("PGD",), effort=s.effort, knowledge=knowledge
                )
        return trials

    def _overlaps(self) -> dict[tuple[str, int], RotatedOverlap]:
        cells = itertools.product(PAIR, range(self.probes.settings.seeds))
        trials = {cell: self.probes.trial(self.probes.named(*cell)) for cell in cells}
        return {
            cell: RotatedOverlap(trial.target, trial.effort.samples, trial.source)
            for cell, trial in trials.items()
            if trial.source
        }

    def _tables(self) -> dict[tuple[str, str, int], TableTrial]:
        s = self.settings
        return {
            (table, model, seed): TableTrial(
                table, s.table_recipe, seed, model == "OPP", s.table_budgets
            )
            for table, model, seed in itertools.product(TABLES, PAIR, range(s.table_seeds))
        }


def _by_image(models: Mapping[str, Mapping]) -> pd.DataFrame:
    frames = {
        name: pd.DataFrame({column: values.numpy() for column, values in columns.items()})
        for name, columns in models.items()
    }
    return pd.concat(frames, names=["model", "image"])
