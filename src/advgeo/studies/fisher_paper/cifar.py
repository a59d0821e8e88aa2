"""The Fisher paper's CIFAR-10 models, under its own attacks and those that it leaves out."""

from dataclasses import dataclass, replace

import pandas as pd

from advgeo.studies.fisher_paper.attacked import TRANSFERRED, Column, Trial, fooling_frame
from advgeo.studies.fisher_paper.models import Trained, TrainedMobileNet
from advgeo.studies.fisher_paper.settings import CifarSettings
from advgeo.studies.fisher_paper.spectra import overlap_frame, overlap_of
from advgeo.studies.fisher_paper.study import DEFENCES, PaperStudy
from advgeo.studies.stage import Stage
from advgeo.studies.verdicts import report_of

TABLE_2_BUDGETS = 0.15, 0.3  # the one that its CIFAR-10 rows were measured at, and its label


@dataclass(frozen=True)
class CifarStudy(PaperStudy):
    settings: CifarSettings

    trainings = ("augmented",)
    accesses = ("transfer",)
    evs_floor = 1e-4

    def trials(self) -> pd.DataFrame:
        """Each model by transfer, by queries and in the white box, unclipped and clipped."""
        return fooling_frame(self.store, self._trials(), ["defence", "seed", "access"])

    def overlaps(self) -> pd.DataFrame:
        """Each model beside its surrogate, image by image."""
        return overlap_frame(self.store, self._transfers())

    def damage(self, defence: str, access: str, *attacks: str) -> pd.Series:
        """What each image adds to seed 0's fooling ratio, which is the mean of this."""
        report = report_of(self.store.record(self._trials()[defence, 0, access]))
        names = [str(Column(attack, self.settings.epsilon)) for attack in attacks]
        clean = report.clean.double().numpy()
        attacked = pd.DataFrame({name: report.correct[name].numpy() for name in names})
        return (clean - attacked.mean(axis=1)) / clean.mean()

    def stages(self) -> list[Stage]:
        overlaps = map(overlap_of, self._transfers().values())
        return [*super().stages(), *self._trials().values(), *overlaps]

    def _from_nothing(self, seed: int, augmented: bool) -> Trained:
        s = self.settings  # the surrogate is augmented too, as the authors' was
        return TrainedMobileNet(s.dataset, s.recipe, seed, augmented=True, width=s.width)

    def _behind_q(self, base: Trained) -> Trained:
        wider: dict = {"width": self.settings.opp_width or self.settings.width}
        return replace(super()._behind_q(base), **wider)

    def _transfers(self) -> dict[tuple[str, int], Trial]:
        return {cell[:2]: trial for cell, trial in self._trials().items() if trial.source}

    def _trials(self) -> dict[tuple, Trial]:
        s = self.settings
        trials: dict[tuple, Trial] = {}
        for defence, training, seed in self._cells(DEFENCES):
            target = self.trained(defence, training, seed)
            own = Trial(target, (s.epsilon,), attacks=("PGD",), effort=s.effort)
            surrogate = self.trained("surrogate", seed=seed)
            trials |= {
                (defence, seed, "transfer"): replace(own, source=surrogate, attacks=TRANSFERRED),
                (defence, seed, "queries"): replace(own, queried=True),
                (defence, seed, "white box"): replace(own, attacks=("FGSM", "OSSA", "PGD", "APGD")),
            }
        return trials
