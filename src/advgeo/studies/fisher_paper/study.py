"""Which models the Fisher paper's chapters compare, and their results as data frames."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import pandas as pd

from advgeo.amounts import changed
from advgeo.checks import check_choice
from advgeo.models import Classifier
from advgeo.studies.fisher_paper.attacked import Attacked, Iterated, fooling_frame
from advgeo.studies.fisher_paper.models import SURROGATE_SEEDS, Trained
from advgeo.studies.fisher_paper.settings import FisherSettings, PaperSettings
from advgeo.studies.fisher_paper.spectra import Spectra
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store
from advgeo.training import EVS

DEFENCES = ("undefended", "OPP", "EVS")


@dataclass(frozen=True)
class PaperStudy:
    """What the paper does on each of its data sets."""

    settings: PaperSettings
    store: Store

    trainings: ClassVar[tuple[str, ...]] = ("augmented", "plain")
    accesses: ClassVar[tuple[str, ...]] = ("transfer", "white box")
    evs_floor: ClassVar[float] = 1e-3

    def with_settings(self, **changes: object) -> Self:
        """The study with some settings changed; None leaves a setting as it is."""
        return replace(self, settings=changed(self.settings, **changes))

    def trained(self, defence: str, training: str = "augmented", seed: int = 0) -> Trained:
        """The stage of one model: `defence` is one of DEFENCES, or "surrogate"."""
        check_choice("defence", defence, (*DEFENCES, "surrogate"))
        check_choice("training", training, self.trainings)
        if defence == "surrogate":
            return self._from_nothing(SURROGATE_SEEDS + seed, augmented=False)
        base = self._from_nothing(seed, training == "augmented")
        if defence == "EVS":
            evs = EVS(self.settings.mu, self.evs_floor)
            return replace(base, recipe=self.settings.evs_recipe, evs=evs, start=base)
        return self._behind_q(base) if defence == "OPP" else base

    def model(self, defence: str, training: str = "augmented") -> Classifier:
        """Seed 0's model, on the CPU."""
        return self.trained(defence, training).load(self.store).cpu()

    def accuracies(self, defences: Sequence[str] = DEFENCES) -> pd.DataFrame:
        """A row for each model: its clean accuracy, and how long it trained on what."""
        stages = {cell: self.trained(*cell) for cell in self._cells(defences)}
        self.store.ensure(stages.values())
        rows = []
        for cell, stage in stages.items():
            record = self.store.record(stage)
            figures = (record.metrics[name] for name in ("n", "clean_accuracy", "training_seconds"))
            rows.append((*cell, *figures, record.provenance["hardware"]))
        columns = ["defence", "training", "seed", "n", "accuracy", "seconds", "hardware"]
        return pd.DataFrame(rows, columns=columns)

    def fooling(
        self, defences: Sequence[str], epsilon: float | None = None, iterated: bool = False
    ) -> pd.DataFrame:
        """A row for each model, access, attack and budget, with the columns of a report.

        With `epsilon`, that budget alone; it is measured if the profile's grid lacks it. The
        attacks are the one-step ones, or if `iterated`, white-box PGD on the augmented models.
        """
        on_grid = epsilon is None or epsilon in self.settings.budgets
        stages_of = self._iterated if iterated else self._attacked
        stages = stages_of(defences, self.settings.budgets if on_grid else (epsilon,))
        frame = fooling_frame(self.store, stages, ["defence", "training", "seed", "access"])
        return frame if epsilon is None else frame[frame["epsilon"] == epsilon]

    def stages(self) -> list[Stage]:
        models = [self.trained(*cell) for cell in self._cells((*DEFENCES, "surrogate"))]
        attacked = self._attacked(DEFENCES, self.settings.budgets).values()
        return list(dict.fromkeys([*models, *attacked]))

    def published_weights(self) -> list[Stage]:
        cells = itertools.product((*DEFENCES, "surrogate"), self.trainings)
        return [self.trained(defence, training) for defence, training in cells]

    def _from_nothing(self, seed: int, augmented: bool) -> Trained:
        return Trained(self.settings.dataset, self.settings.recipe, seed, augmented)

    def _behind_q(self, base: Trained) -> Trained:
        own = self.settings.opp_recipe if base.augmented else self.settings.plain_opp_recipe
        return replace(base, opp=True, recipe=own or base.recipe)

    def _cells(self, defences: Iterable[str]) -> Iterable[tuple[str, str, int]]:
        return itertools.product(defences, self.trainings, range(self.settings.seeds))

    def _attacked(self, defences: Iterable[str], budgets: tuple) -> dict[tuple, Attacked]:
        return {
            (defence, training, seed, access): Attacked(
                self.trained(defence, training, seed),
                budgets,
                self.trained("surrogate", seed=seed) if access == "transfer" else None,
            )
            for defence, training, seed in self._cells(defences)
            for access in self.accesses
        }

    def _iterated(self, defences: Iterable[str], budgets: tuple) -> dict[tuple, Attacked]:
        return {
            (*cell, "white box"): Iterated(self.trained(*cell), budgets)
            for cell in self._cells(defences)
            if cell[1] == "augmented"
        }


@dataclass(frozen=True)
class FisherStudy(PaperStudy):
    """On MNIST, with the spectra and the iterated attacks that its chapters add."""

    settings: FisherSettings

    def spectra(self, defence: str, training: str = "augmented") -> pd.DataFrame:
        """A row for each test digit under seed 0's model: its eigenvalues and probabilities."""
        tensors = self.store.record(self._spectra(defence, training)).tensors
        values, p = tensors["values"].double(), tensors["probabilities"].double()
        frame = pd.DataFrame(values.numpy(), columns=range(1, values.shape[1] + 1))
        return frame.assign(
            trace=values.sum(1).numpy(),
            output_trace=p.reciprocal().sum(1).numpy(),
            confidence=p.amax(1).numpy(),
        )

    def mu_sweep(self) -> pd.DataFrame:
        """`spectra` of seed 0's EVS model at each mu, with that model's accuracy."""
        variants = self._mu_variants()
        self.store.ensure(variant._spectra("EVS") for variant in variants)
        frames = [
            variant.spectra("EVS").assign(
                mu=variant.settings.mu,
                accuracy=self.store.record(variant.trained("EVS")).metrics["clean_accuracy"],
            )
            for variant in variants
        ]
        return pd.concat(frames, ignore_index=True)

    def stages(self) -> list[Stage]:
        spectra = [self._spectra(defence) for defence in DEFENCES]
        spectra += [variant._spectra("EVS") for variant in self._mu_variants()]
        iterated = self._iterated(DEFENCES, self.settings.budgets).values()
        added = [*(stage.model for stage in spectra), *spectra, *iterated]
        return list(dict.fromkeys([*super().stages(), *added]))

    def _spectra(self, defence: str, training: str = "augmented") -> Spectra:
        return Spectra(self.trained(defence, training), self.settings.spectrum_samples)

    def _mu_variants(self) -> list["FisherStudy"]:
        mus = sorted({0.0, *self.settings.mu_sweep, self.settings.mu})
        return [self.with_settings(mu=mu) for mu in mus]
