"""A model's verdicts under a suite of attacks, and the smallest budgets that break it."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor, nn

from advgeo import distributed
from advgeo.attacks import APGD, OMPGD, PGD, Attack, smallest_budget
from advgeo.data.images import as_floats
from advgeo.data.streaming import Images, made, pieces
from advgeo.evaluation import Report, evaluate
from advgeo.evaluation.sanity import pgd_family
from advgeo.studies import verdicts
from advgeo.studies.dmat.calibration import Budgets
from advgeo.studies.dmat.models import Defended, LatentBudget
from advgeo.studies.rechecking import (
    LONG_ATTACK_TOLERANCE,
    check_mostly_close,
    long_attack_images,
)
from advgeo.studies.record import Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store


@dataclass(frozen=True)
class Pixel:
    """PGD, and what shows whether its gradients are masked."""

    epsilon: float
    steps: int
    apgd_steps: int | None = None  # None runs PGD alone

    def __str__(self) -> str:
        return f"pixel attacks at {255 * self.epsilon:g}/255"

    def attacks(self, store: Store, generator: nn.Module) -> dict[str, Attack]:
        family = pgd_family(self.epsilon, self.steps)
        if self.apgd_steps is None:
            return {"PGD": family["PGD"]}
        return family | {"APGD": APGD(self.epsilon, steps=self.apgd_steps)}


@dataclass(frozen=True)
class Latent:
    """OM-PGD, also with fewer steps and at half and twice its budget."""

    eta: LatentBudget
    steps: int

    def __str__(self) -> str:
        return f"latent attacks at {self.eta}"

    def attacks(self, store: Store, generator: nn.Module) -> dict[str, Attack]:
        def om_pgd(share: float, steps: int = self.steps) -> OMPGD:
            eta = share * self.eta.value(store)
            return OMPGD(generator, eta, eta / 4, steps)

        return {
            "OM-PGD": om_pgd(1),
            "OM-PGD, steps / 5": om_pgd(1, -(-self.steps // 5)),
            "OM-PGD, η / 2": om_pgd(0.5),
            "OM-PGD, η × 2": om_pgd(2),
        }


@dataclass(frozen=True)
class Unforeseen:
    budgets: Budgets

    def __str__(self) -> str:
        return "unforeseen attacks"

    def attacks(self, store: Store, generator: nn.Module) -> dict[str, Attack]:
        return self.budgets.attacks(store)


@dataclass(frozen=True)
class _OnTestImages(Stage):
    """A measurement on the test split's projections, or on its originals if `natural`."""

    model: Defended
    natural: bool
    samples: int | None

    def data(self, store: Store, full: bool) -> tuple[Images, ...]:
        count = long_attack_images(self.samples, full)
        if not self.natural:
            return self.model.data.data(store, "test", count)
        x, y = self.model.data.projector.generator.natural("test")
        return made(as_floats, x[:count], x.shape[-1]), y[:count]


@dataclass(frozen=True)
class Scored(_OnTestImages):
    suite: Pixel | Latent | Unforeseen

    kind = "scores"
    revision = 2

    def __str__(self) -> str:
        return f"{self.suite} on {self.model}{', natural images' if self.natural else ''}"

    def compute(self, store: Store, scratch: Path) -> Output:
        return verdicts.output_of(self.report_on(self.model.load(store), store))

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        verdicts.compare(
            record, self.report_on(self.model.load(store), store, full), LONG_ATTACK_TOLERANCE
        )

    def report_on(self, model: nn.Module, store: Store, full: bool = True) -> Report:
        """The same images and attacks, for any model on the default device."""
        attacks = self.suite.attacks(store, self.model.data.projector.generator.load(store))
        return evaluate(model, self.data(store, full), attacks)


def breaking_attack(steps: int, side: int) -> PGD:
    """The attack behind Figure 3: L2, up to a root-mean-square change of 1/8."""
    eps = (3 * side * side) ** 0.5 / 8
    return PGD(eps, eps / 4, steps, norm="l2", seed=0)


@dataclass(frozen=True)
class Distances(_OnTestImages):
    """The shortest L2 step that breaks each image."""

    steps: int

    kind = "distances"

    def __str__(self) -> str:
        return f"smallest breaking budgets of {self.model}"

    def compute(self, store: Store, scratch: Path) -> Output:
        distances = self._measure(store, full=True)
        return Output({"n": len(distances)}, {"l2": distances})

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        check_mostly_close(record, {"l2": self._measure(store, full)})

    def _measure(self, store: Store, full: bool) -> Tensor:
        x, y = self.data(store, full)[:2]
        model, side = self.model.load(store), x[:1].shape[-1]
        attack, every = breaking_attack(self.steps, side), pieces(len(x), side)
        own = [every[number] for number in distributed.own_rows(len(every))]
        found = [smallest_budget(attack, model, x[rows], y[rows], halvings=10).eps for rows in own]
        return distributed.joined(found)
