"""The Fisher paper's classifiers, each a normalisation followed by a body."""

from abc import abstractmethod
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo.data import Augmentation
from advgeo.device import default_device
from advgeo.evaluation import evaluate
from advgeo.models import OPP, Classifier, LeNet5, cifar_mobilenet
from advgeo.randomness import seeded
from advgeo.studies import verdicts
from advgeo.studies.classifiers import ClassifierStage
from advgeo.studies.fisher_paper.datasets import DATASETS
from advgeo.studies.record import Record
from advgeo.studies.stage import Output
from advgeo.studies.store import Store
from advgeo.training import EVS, Recipe, train
from advgeo.training.losses import Loss

SURROGATE_SEEDS = 1000  # a surrogate's seed is this much above its targets'


@dataclass(frozen=True)
class Model(ClassifierStage[Classifier]):
    """A network behind an optional OPP layer, trained from nothing or else from `start`."""

    dataset: str
    recipe: Recipe
    seed: int
    augmented: bool = False
    start: "Model | None" = None

    @abstractmethod
    def network(self) -> nn.Module: ...

    @abstractmethod
    def first_layer(self) -> OPP | None: ...

    @abstractmethod
    def loss(self) -> Loss | None: ...

    def training_data(self) -> tuple[Tensor, Tensor]:
        return DATASETS[self.dataset].load("train")

    def test_data(self, model: Classifier, count: int | None = None) -> tuple[Tensor, Tensor]:
        """The first `count` test images, normalised for the model's body."""
        x, y = DATASETS[self.dataset].load("test")
        return model.normalize(x[:count].to(default_device())), y[:count]

    def compute(self, store: Store, scratch: Path) -> Output:
        x, y = self.training_data()
        model = self.start.load(store) if self.start else self.untrained()
        for layer in model.modules():
            if isinstance(layer, OPP):
                layer.fit(model.normalize(x))
        history = train(
            model,
            (x, y),
            self.recipe,
            self.loss(),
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

    def untrained(self) -> Classifier:
        with seeded(self.seed):
            # The network first, so that OPP and undefended models of a seed start alike.
            network = self.network().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
            layer = self.first_layer()
        data = DATASETS[self.dataset]
        return Classifier(nn.Sequential(layer, network) if layer else network, data.mean, data.std)


@dataclass(frozen=True)
class Trained(Model):
    """The paper's LeNet-5: behind a fresh Q if `opp`, or fine-tuned on the `evs` loss."""

    opp: bool = False
    evs: EVS | None = None

    kind = "lenet"

    def __str__(self) -> str:
        if self.seed >= SURROGATE_SEEDS:
            return f"{self.dataset} surrogate, seed {self.seed - SURROGATE_SEEDS}"
        defence = "OPP" if self.opp else f"EVS mu={self.evs.mu:g}" if self.evs else "undefended"
        training = "augmented" if self.augmented else "plain"
        return f"{self.dataset} {defence}, {training}, seed {self.seed}"

    def network(self) -> nn.Module:
        return LeNet5()

    def first_layer(self) -> OPP | None:
        data = DATASETS[self.dataset]
        return OPP(data.side, len(data.mean)) if self.opp else None

    def loss(self) -> Loss | None:
        return self.evs


@dataclass(frozen=True)
class TrainedMobileNet(Trained):
    """The same for its MobileNetV2."""

    width: float = 1.0

    kind = "mobilenet"

    def network(self) -> nn.Module:
        return cifar_mobilenet(width=self.width)
