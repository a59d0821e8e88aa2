"""Experiments on the claims that the Fisher paper does not test, and their results as frames.

Every frame of attacks has a row for each of its labels, seed, attack, budget and `clipped`.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from advgeo.studies.fisher_paper.attacked import TRANSFERRED, Trial, fooling_frame
from advgeo.studies.fisher_paper.models import SURROGATE_SEEDS
from advgeo.studies.fisher_paper.settings import ProbeSettings
from advgeo.studies.fisher_paper.spectra import overlap_frame, overlap_of
from advgeo.studies.fisher_paper.variants import LOSSES, MATRICES, Variant
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store

WHITE_BOX = ("FGSM", "OSSA", "gradient", "PGD", "APGD")
UNDEFENDED, ORTHOGONAL = "identity", "orthogonal"  # the matrices of those two models
MODELS = ("undefended", "OPP", *LOSSES)
ATTACKERS = ("no Q", "own Q", "many Qs", "queries", "true Q", "white box")
KEYLESS = ATTACKERS[:4]


@dataclass(frozen=True)
class ProbeStudy:
    settings: ProbeSettings
    store: Store

    def variant(self, seed: int, **changes: Any) -> Variant:
        return Variant(self.settings.dataset, self.settings.recipe, seed, **changes)

    def named(self, name: str, seed: int) -> Variant:
        """One of MODELS."""
        s = self.settings
        if name not in LOSSES:
            return self.variant(seed, matrix=ORTHOGONAL if name == "OPP" else UNDEFENDED)
        setting = {"EVS": s.mu, "label smoothing": s.smoothing}.get(name, s.train_epsilon)
        return self.variant(seed, defence=(name, setting))

    def overlaps(self) -> pd.DataFrame:
        """Each of MODELS beside its seed's surrogate, image by image."""
        return overlap_frame(self.store, self._transfers())

    def mechanisms(self) -> pd.DataFrame:
        """Transfer to each network behind each matrix, and to undefended ones on less data."""
        return fooling_frame(self.store, self._mechanisms(), ["network", "matrix", "share", "seed"])

    def at_equal_accuracy(self) -> pd.DataFrame:
        """The LeNets of `mechanisms`, with the `matched` fooling ratio: that of an undefended one
        of the same accuracy, between those on less data. It is NaN below the weakest of them."""
        frames = []
        lenets = self.mechanisms().query("network == 'LeNet'")
        for _, runs in lenets.groupby(["seed", "attack", "clipped"], sort=False):
            ladder = runs[runs["matrix"] == UNDEFENDED].sort_values("clean_accuracy")
            whole = runs[runs["share"] == 1]
            curve = ladder["clean_accuracy"], ladder["fooling_ratio"]
            matched = np.interp(whole["clean_accuracy"], *curve, left=np.nan)
            frames.append(whole.assign(matched=matched))
        return pd.concat(frames)

    def attackers(self) -> pd.DataFrame:
        """Each of ATTACKERS against the undefended and the OPP model."""
        return fooling_frame(self.store, self._attackers(), ["model", "attacker", "seed"])

    def defences(self) -> pd.DataFrame:
        """Each of MODELS by transfer, and in the white box also at half the budget."""
        return fooling_frame(self.store, self._defences(), ["model", "access", "seed"])

    def stages(self) -> list[Stage]:
        trials = [*self._mechanisms().values(), *self._attackers().values()]
        trials += self._defences().values()
        models = [model for trial in trials for model in trial.dependencies()]
        return list(dict.fromkeys([*models, *trials, *map(overlap_of, self._transfers().values())]))

    def published_weights(self) -> list[Stage]:
        return []

    def _surrogate(self, seed: int, **changes: Any) -> Variant:
        return self.variant(SURROGATE_SEEDS + seed, **changes)

    def trial(self, target: Variant, attacker: str = "no Q") -> Trial:
        """What one of ATTACKERS does to `target`."""
        s, seed = self.settings, target.seed
        trial = Trial(target, (s.epsilon,), attacks=TRANSFERRED, effort=s.effort)
        first, *others = (self._surrogate(n, matrix=ORTHOGONAL) for n in range(s.ensemble))
        return {
            "no Q": replace(trial, source=self._surrogate(seed)),
            "own Q": replace(trial, source=self._surrogate(seed, matrix=ORTHOGONAL)),
            "many Qs": replace(trial, source=first, more_sources=tuple(others)),
            "true Q": replace(
                trial, source=self._surrogate(seed, matrix=ORTHOGONAL, key_seed=seed)
            ),
            "queries": replace(trial, attacks=("PGD",), queried=True),
            "white box": replace(trial, attacks=WHITE_BOX, budgets=(s.epsilon / 2, s.epsilon)),
        }[attacker]

    def _with_seeds(self, *labels: Any) -> Any:
        return itertools.product(*labels, range(self.settings.seeds))

    def _transfers(self) -> dict[tuple[str, int], Trial]:
        return {cell: self.trial(self.named(*cell)) for cell in self._with_seeds(MODELS)}

    def _mechanisms(self) -> dict[tuple, Trial]:
        s = self.settings
        networks: dict[str, dict] = {
            "LeNet": {},
            "MLP": {"dense": True},
            "wide LeNet": {"width": s.wide},
        }
        cells = [
            *self._with_seeds(["LeNet", "MLP"], MATRICES, [1]),
            *self._with_seeds(["wide LeNet"], [UNDEFENDED, ORTHOGONAL], [1]),
            *self._with_seeds(["LeNet"], [UNDEFENDED], s.shares),
        ]
        return {
            (network, matrix, share, seed): self.trial(
                self.variant(seed, matrix=matrix, share=share, **networks[network])
            )
            for network, matrix, share, seed in cells
        }

    def _attackers(self) -> dict[tuple, Trial]:
        return {
            (name, attacker, seed): self.trial(self.named(name, seed), attacker)
            for attacker, name, seed in self._with_seeds(ATTACKERS, MODELS[:2])
            if (name, attacker) != ("undefended", "true Q")
        }

    def _defences(self) -> dict[tuple, Trial]:
        attackers = {"transfer": "no Q", "white box": "white box"}
        return {
            (name, access, seed): self.trial(self.named(name, seed), attackers[access])
            for name, access, seed in self._with_seeds(MODELS, attackers)
        }
