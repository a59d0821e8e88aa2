"""The Fisher paper's kinds of result: a trained model, its attacks and its spectra.

Attacks and spectra are of the model's body, on normalised inputs, as in the authors' code.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from advgeo import fisher
from advgeo.attacks import FGM, FGSM, OSSA, PGD, Attack, Noise, Relative
from advgeo.data import MNIST_MEAN, MNIST_STD, Augmentation, bundled_mnist, mnist
from advgeo.device import default_device, full_precision
from advgeo.evaluation import Report, evaluate
from advgeo.models import OPP, Classifier, LeNet5
from advgeo.randomness import seeded
from advgeo.studies import verdicts
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output, Stage
from advgeo.studies.store import Store
from advgeo.training import EVS, Recipe, train

DATASETS = {"mnist": mnist, "bundled-mnist": bundled_mnist}
PGD_STEPS, PGD_SAMPLES = 20, 1000
SURROGATE_SEEDS = 1000  # a surrogate's seed is this much above its targets'


@dataclass(frozen=True)
class Trained(Stage):
    """A LeNet-5: behind a fresh Q if `opp`, or fine-tuned from `start` on the `evs` loss."""

    dataset: str
    recipe: Recipe
    seed: int
    augmented: bool = False
    opp: bool = False
    evs: EVS | None = None
    start: "Trained | None" = None

    kind = "lenet"

    def __str__(self) -> str:
        if self.seed >= SURROGATE_SEEDS:
            return f"{self.dataset} surrogate, seed {self.seed - SURROGATE_SEEDS}"
        defence = "OPP" if self.opp else f"EVS mu={self.evs.mu:g}" if self.evs else "undefended"
        training = "augmented" if self.augmented else "plain"
        return f"{self.dataset} {defence}, {training}, seed {self.seed}"

    def load(self, store: Store) -> Classifier:
        model = self._untrained()
        model.load_state_dict(store.weights(self))
        return model.to(default_device()).eval()

    def test_data(self, model: Classifier, count: int | None = None) -> tuple[Tensor, Tensor]:
        """The first `count` test digits, normalised for the model's body."""
        x, y = DATASETS[self.dataset]("test")
        return model.normalize(x[:count].to(default_device())), y[:count]

    def compute(self, store: Store, scratch: Path) -> Output:
        x, y = DATASETS[self.dataset]("train")
        model = self.start.load(store) if self.start else self._untrained()
        for layer in model.modules():
            if isinstance(layer, OPP):
                layer.fit(model.normalize(x))
        history = train(
            model,
            (x, y),
            self.recipe,
            self.evs,
            augment=Augmentation() if self.augmented else None,
            seed=self.seed,
            checkpoint=scratch / "checkpoint.pt",
        )
        scored = verdicts.output_of(evaluate(model.body, self.test_data(model), {}))
        return scored.with_training(history, model)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        model = self.load(store)
        data = self.test_data(model, None if full else verdicts.RECHECKED_SAMPLES)
        verdicts.compare(record, evaluate(model.body, data, {}))

    def _untrained(self) -> Classifier:
        with seeded(self.seed):
            # The network first, so that OPP and undefended models of a seed start alike.
            network = LeNet5().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            body = nn.Sequential(OPP(28), network) if self.opp else network
        return Classifier(body, MNIST_MEAN, MNIST_STD)


@dataclass(frozen=True)
class Attacked(Stage):
    """Every attack at every budget, unclipped; made on `source`, or else on the target itself."""

    target: Trained
    budgets: tuple[float, ...]
    source: Trained | None = None

    kind = "one-step"
    attacks: ClassVar[Mapping[str, Callable[..., Attack]]] = {
        "FGSM": FGSM,
        "OSSA": OSSA,
        "gradient": FGM,
        "noise": Noise,
    }

    def __str__(self) -> str:
        budgets = f" at {self.budgets[0]:g}" if len(self.budgets) == 1 else ""
        return f"{'transfer' if self.source else 'white-box'} attacks{budgets} on {self.target}"

    def columns(self) -> dict[str, tuple[str, float]]:
        """The attack and budget behind each name in the report."""
        return {f"{name} {eps:g}": (name, eps) for name in self.attacks for eps in self.budgets}

    def compute(self, store: Store, scratch: Path) -> Output:
        return verdicts.output_of(self._measure(store, None))

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        verdicts.compare(record, self._measure(store, None if full else verdicts.RECHECKED_SAMPLES))

    def _measure(self, store: Store, count: int | None) -> Report:
        model = self.target.load(store)
        source = self.source.load(store).body if self.source else None
        attacks = {
            column: self.attacks[name](Relative(eps), bounds=None)
            for column, (name, eps) in self.columns().items()
        }
        data = self.target.test_data(model, count)
        with full_precision():
            return evaluate(model.body, data, attacks, source=source, seed=self.target.seed)


@dataclass(frozen=True)
class Iterated(Attacked):
    """PGD on the first test digits, which shows what one step misses."""

    kind = "iterated"
    attacks: ClassVar = {"PGD": partial(PGD, steps=PGD_STEPS)}

    def __str__(self) -> str:
        return f"iterated {super().__str__()}"

    def _measure(self, store: Store, count: int | None) -> Report:
        return super()._measure(store, count or PGD_SAMPLES)


@dataclass(frozen=True)
class Spectra(Stage):
    """All nine eigenvalues, and the ten probabilities, at each of the first test digits."""

    model: Trained
    samples: int

    kind = "spectra"

    def __str__(self) -> str:
        return f"spectra of {self.model}"

    def compute(self, store: Store, scratch: Path) -> Output:
        tensors = self._measure(store, self.samples)
        return Output({"n": len(tensors["values"])}, tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        fresh = self._measure(store, self.samples if full else min(self.samples, 100))
        for name, now in fresh.items():
            before = record.tensors[name][: len(now)]
            # A tie in max-pooling may break the other way, so a few samples may differ.
            agree = (now - before).abs().amax(1) <= 0.01 * before.amax(1)
            if agree.float().mean() < 0.95:
                raise MismatchError(f"{int((~agree).sum())} of {len(now)} {name} differ by over 1%")

    def _measure(self, store: Store, count: int) -> dict[str, Tensor]:
        model = self.model.load(store)
        x, _ = self.model.test_data(model, count)
        with torch.no_grad(), full_precision():
            probabilities = model.body(x).softmax(1)
        values = fisher.spectrum(model.body, x, top=probabilities.shape[1] - 1).values
        return {"values": values.cpu(), "probabilities": probabilities.cpu()}
