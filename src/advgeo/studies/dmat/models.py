"""The classifiers of Tables 4 and 5: one network and one recipe, under different losses."""

import copy
from dataclasses import dataclass, field
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo.attacks import OMFGSM, OMPGD, PGD
from advgeo.attacks.budgets import spread
from advgeo.attacks.latent import FGSM_STEP
from advgeo.attacks.scene import Scene
from advgeo.evaluation import evaluate
from advgeo.models import Classifier
from advgeo.models.resnet import named_resnet
from advgeo.randomness import Draws, seeded
from advgeo.studies import verdicts
from advgeo.studies.classifiers import ClassifierStage
from advgeo.studies.om_imagenet.editions import Projected
from advgeo.studies.om_imagenet.networks import StyleGan
from advgeo.studies.om_imagenet.own import OwnGenerator
from advgeo.studies.om_imagenet.sources import source_of
from advgeo.studies.record import Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store
from advgeo.subject import logits_of
from advgeo.training import AT, DMAT, TRADES, CrossEntropy, Recipe, train
from advgeo.training.losses import Loss

TRAINING_STEPS = 5


@dataclass(frozen=True)
class LatentBudget:
    """`share` of η, which is a number or the stage that calibrates it."""

    eta: float | Stage
    share: float = 1.0

    def value(self, store: Store) -> float:
        eta = store.record(self.eta).metrics["eta"] if isinstance(self.eta, Stage) else self.eta
        return self.share * eta

    def __str__(self) -> str:
        return f"{self.share:g} η" if isinstance(self.eta, Stage) else f"{self.share * self.eta:g}"


@dataclass(frozen=True)
class RandomLatent(OMPGD):
    """The control: a random corner of the latent box, as far out as an attack can end."""

    step_size: float = 0.0
    steps: int = 1

    def start(self, scene: Scene, draws: Draws) -> Tensor:
        signs = super().start(scene, draws).sign()
        return spread(scene.eps, signs) * signs


@dataclass(frozen=True)
class OwnNetwork:
    """A user's network, which training starts from."""

    checksum: str
    module: nn.Module = field(compare=False)


def check_outputs(network: nn.Module, generator: StyleGan | OwnGenerator) -> None:
    """That someone else's network reads the generator's images, and has its data set's classes."""
    size, classes = generator.image_size, source_of(generator.dataset).class_names
    try:
        outputs = logits_of(network, torch.full((1, 3, size, size), 0.5)).shape[1]
    except RuntimeError as error:
        raise ValueError(f"The model fails on RGB images of {size} px: {error}") from None
    if outputs != len(classes):
        raise ValueError(
            f"The model has {outputs} outputs. It needs one for each of these classes, in this "
            f"order: {', '.join(classes)}."
        )


@dataclass(frozen=True)
class Defended(ClassifierStage[nn.Module]):
    """A classifier trained on projections. Budgets that `method` does not use are None."""

    data: Projected
    widths: tuple[int, ...]
    recipe: Recipe
    method: str
    seed: int
    epsilon: float | None = None
    eta: LatentBudget | None = None
    beta: float | None = None
    samples: int | None = None
    network: OwnNetwork | None = None  # in place of a small ResNet of `widths`
    architecture: str = "small-resnet"
    fgsm_step: float = FGSM_STEP

    kind = "defended"

    def __str__(self) -> str:
        parts = [self.method]
        parts += [] if self.epsilon is None else [f"{255 * self.epsilon:g}/255"]
        parts += [] if self.eta is None else [f"latent {self.eta}"]
        parts += [] if self.beta is None else [f"beta {self.beta:g}"]
        return ", ".join([*parts, f"seed {self.seed}"])

    def loss(self, store: Store) -> Loss:
        """The losses and attacks of the paper's Table 2 and Eq. 4."""
        generator = self.data.projector.generator.load(store)
        eta = self.eta.value(store) if self.eta else 0
        # Table 4's smaller latent budgets take steps of 0.4 of the budget, not a quarter.
        step = 0.4 if self.eta and self.eta.share < 1 else 0.25
        latent = OMPGD(generator, eta, step * eta, TRAINING_STEPS)
        pixel = PGD(self.epsilon or 0, (self.epsilon or 0) / 4, TRAINING_STEPS)
        losses: dict[str, Loss] = {
            "Normal": CrossEntropy(),
            "AT": AT(pixel),
            "OM-AT (FGSM)": AT(OMFGSM(generator, eta, self.fgsm_step * eta)),
            "OM-AT (PGD)": AT(latent),
            "DMAT": DMAT(pixel, latent),
            "Random-latent": DMAT(pixel, RandomLatent(generator, eta)),
            "TRADES": TRADES(pixel, beta=self.beta or 0),
            "TRADES-DMAT": TRADES(pixel, latent, self.beta or 0),
        }
        return losses[self.method]

    def compute(self, store: Store, scratch: Path) -> Output:
        model = self.untrained()
        history = train(
            model,
            self.data.data(store, "train", self.samples),
            self.recipe,
            self.loss(store),
            seed=self.seed,
            checkpoint=scratch / "checkpoint.pt",
        )
        scored = verdicts.output_of(evaluate(model, self.data.data(store, "test"), {}))
        return scored.with_training(history, model)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        data = self.data.data(store, "test", None if full else verdicts.RECHECKED_SAMPLES)
        verdicts.compare(record, evaluate(self.load(store), data, {}))

    def untrained(self) -> nn.Module:
        if self.network:
            return copy.deepcopy(self.network.module)
        classes = source_of(self.data.projector.generator.dataset).class_names
        with seeded(self.seed):
            model = Classifier(named_resnet(self.architecture, len(classes), self.widths))
        return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
