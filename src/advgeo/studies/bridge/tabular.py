"""The Fisher paper's experiment on two of scikit-learn's tables, which need no download."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo.attacks import FGM, FGSM, OSSA, PGD, Noise, Relative
from advgeo.evaluation import Report, evaluate
from advgeo.models import OPP
from advgeo.randomness import seeded
from advgeo.studies import verdicts
from advgeo.studies.fisher_paper.models import SURROGATE_SEEDS
from advgeo.studies.record import Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store
from advgeo.training import Recipe, train

TABLES = {"wine": "load_wine", "breast cancer": "load_breast_cancer"}
ATTACKS = {"noise": Noise, "FGSM": FGSM, "gradient": FGM, "OSSA": OSSA, "PGD": PGD}
HIDDEN = 64
Rows = tuple[Tensor, Tensor]


def split_table(name: str, seed: int) -> tuple[Rows, Rows]:
    """Stratified training and test halves, standardised by the first.

    A row of d features is a d × 1 image, so that OPP rotates the whole of it.
    """
    from sklearn import datasets, model_selection, preprocessing  # slow to import

    x, y = getattr(datasets, TABLES[name])(return_X_y=True)
    halves = model_selection.train_test_split(x, y, test_size=0.5, stratify=y, random_state=seed)
    scale = preprocessing.StandardScaler().fit(halves[0]).transform
    first, second = (torch.tensor(scale(half)).float()[:, None, :, None] for half in halves[:2])
    return (first, torch.tensor(halves[2]).long()), (second, torch.tensor(halves[3]).long())


@dataclass(frozen=True)
class TableTrial(Stage):
    """An MLP, behind OPP or not, under attacks transferred from another that has no Q.

    The two train in a second, so the record keeps no weights, and checking it trains them again.
    """

    table: str
    recipe: Recipe
    seed: int
    opp: bool
    budgets: tuple[float, ...]

    kind = "table-trial"

    def __str__(self) -> str:
        return f"{self.table} table, {'OPP' if self.opp else 'undefended'}, seed {self.seed}"

    def compute(self, store: Store, scratch: Path) -> Output:
        return verdicts.output_of(self._measure())

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        verdicts.compare(record, self._measure(), tolerance=0.03)

    def _measure(self) -> Report:
        training, test = split_table(self.table, self.seed)
        target = self._trained(training, self.seed, self.opp)
        surrogate = self._trained(training, SURROGATE_SEEDS + self.seed, opp=False)
        attacks = {
            f"{name} {eps:g}": attack(Relative(eps), bounds=None)  # type: ignore[abstract]
            for name, attack in ATTACKS.items()
            for eps in self.budgets
        }
        return evaluate(target, test, attacks, source=surrogate, seed=self.seed)

    def _trained(self, rows: Rows, seed: int, opp: bool) -> nn.Module:
        x, y = rows
        with seeded(seed):
            first, last = nn.Linear(x[0].numel(), HIDDEN), nn.Linear(HIDDEN, int(y.max()) + 1)
            model = nn.Sequential(nn.Flatten(), first, nn.Tanh(), last)
            if opp:
                model.insert(0, OPP(x.shape[2]))  # standardised already, so it needs no fit
        train(model, rows, self.recipe, seed=seed, progress=False)
        return model
