"""The two networks that OM-ImageNet is built with: the generator and the encoder."""

import sys
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from advgeo import distributed
from advgeo.data.images import as_bytes
from advgeo.data.mixed10 import Split
from advgeo.data.streaming import Images, Streamed
from advgeo.device import default_device
from advgeo.manifold.encoder import Encoder, EncoderRecipe, train_encoder
from advgeo.manifold.frechet import frechet_distance
from advgeo.manifold.gan import GanRecipe, train_gan
from advgeo.manifold.generator import Architecture, Generator
from advgeo.manifold.images import in_batches
from advgeo.manifold.objective import Objective
from advgeo.manifold.rounds import RoundReport
from advgeo.randomness import seeded
from advgeo.studies.om_imagenet.sources import (
    Dataset,
    natural_images,
    perceptual_distance,
)
from advgeo.studies.rechecking import check_close
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output, Stage
from advgeo.studies.store import Store

SHEET_IMAGES = 64
STORED_SHEET_IMAGES = 8
SCORED_SAMPLES = 5000


@dataclass(frozen=True)
class StyleGan(Stage):
    """A generator fitted to the training split, or left untrained if there is no `recipe`.

    After each round it draws the same latents, and its samples' Fréchet distance from the
    validation images is measured on the features of the `perceptual` network.
    """

    dataset: Dataset
    architecture: Architecture
    recipe: GanRecipe | None
    perceptual: str
    seed: int = 0
    targets: str | None = None  # the images to project, if they are cut otherwise than `dataset`

    kind = "stylegan"

    def __str__(self) -> str:
        return f"{self.dataset} {'generator' if self.recipe else 'untrained generator'}"

    @property
    def image_size(self) -> int:
        return self.architecture.image_size

    def load(self, store: Store) -> Generator:
        """The frozen generator, on the default device."""
        generator = self._untrained()
        generator.load_state_dict(store.weights(self))
        return generator

    def natural(self, split: Split) -> tuple[Tensor, Tensor]:
        """A split's natural images at the generator's size, as bytes, and their labels."""
        return natural_images(self.targets or self.dataset, split, self.image_size)

    def real(self, split: Split) -> Tensor:
        """The images that it learns to imitate."""
        return natural_images(self.dataset, split, self.image_size)[0]

    def compute(self, store: Store, scratch: Path) -> Output:
        if self.recipe is None:
            generator = self._untrained()
            return Output({}, {"sheets": _sheet(generator)[None]}, generator.state_dict())
        from torchvision.utils import save_image  # slow to import

        images, score = self.real("train"), _Scorer(self)

        def observe(generator: Generator, shown: int) -> RoundReport:
            if distributed.is_first():
                samples = generator.render(generator.sample_latents(min(SHEET_IMAGES, score.count)))
                save_image(samples, scratch / f"samples-{shown:09}.png")
            return {"frechet": score.samples(generator), "sheet": _sheet(generator)}

        if distributed.is_first():
            print(f"Sample sheets appear in {scratch}", file=sys.stderr)
        generator, rounds = train_gan(
            images,
            self.architecture,
            self.recipe,
            observe=observe,
            seed=self.seed,
            checkpoint=scratch / "checkpoint.pt",
        )
        sheets = torch.stack([report.pop("sheet") for report in rounds])
        metrics = {
            "rounds": rounds,
            "frechet_untrained": score.samples(self._untrained()),
            "frechet_training_images": score.images(images[: score.count]),
        }
        return Output(metrics, {"sheets": sheets}, generator.state_dict())

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        generator = self.load(store)
        if (_sheet(generator).int() - record.tensors["sheets"][-1]).abs().max() > 1:
            raise MismatchError("it no longer draws its last sample sheet")
        if full and self.recipe:
            stored = record.metrics["rounds"][-1]["frechet"]
            check_close("Fréchet distance", stored, _Scorer(self).samples(generator))

    def _untrained(self) -> Generator:
        with seeded(self.seed):
            return Generator(self.architecture).freeze().to(default_device())


@dataclass(frozen=True)
class TrainedEncoder(Stage):
    """An encoder for `generator`, fitted to the training split."""

    generator: StyleGan
    recipe: EncoderRecipe
    pixel_weight: float

    kind = "encoder"

    def __str__(self) -> str:
        return f"{self.generator.dataset} encoder"

    def load(self, store: Store) -> Encoder:
        """The frozen encoder, on the default device."""
        with seeded(0):
            encoder = Encoder(self.generator.load(store), self.recipe.widths)
        encoder.load_state_dict(store.weights(self))
        return encoder.to(default_device()).requires_grad_(False).eval()

    def compute(self, store: Store, scratch: Path) -> Output:
        encoder, rounds = train_encoder(
            self.generator.natural("train")[0],
            self.generator.load(store),
            objective_of(self.generator.perceptual, self.pixel_weight),
            self.recipe,
            seed=self.generator.seed,
            checkpoint=scratch / "checkpoint.pt",
        )
        losses = self._validation_losses(store, encoder, None)
        metrics = {"rounds": rounds, "validation_loss": float(losses.mean())}
        return Output(metrics, {"validation_losses": losses}, encoder.state_dict())

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        fresh = self._validation_losses(store, self.load(store), None if full else 100)
        check_close("validation loss", record.tensors["validation_losses"][: len(fresh)], fresh)

    def _validation_losses(self, store: Store, encoder: Encoder, count: int | None) -> Tensor:
        images = self.generator.natural("validation")[0][:count]
        generator = self.generator.load(store)
        objective = objective_of(self.generator.perceptual, self.pixel_weight)
        return in_batches(
            lambda x: objective(generator(encoder(x)), x),
            images,
            image_size=images.shape[-1],
            device=default_device(),
        )


def objective_of(perceptual: str, pixel_weight: float) -> Objective:
    return Objective(perceptual_distance(perceptual), pixel_weight).to(default_device())


class _Scorer:
    """Fréchet distances from the validation images, of equally many images each."""

    def __init__(self, stage: StyleGan) -> None:
        validation = stage.real("validation")
        self.count = min(SCORED_SAMPLES, len(stage.real("train")))
        self.side = stage.image_size
        self.network = perceptual_distance(stage.perceptual)
        self.reference = self._features(validation)

    def samples(self, generator: Generator) -> float:
        return self.images(Streamed(generator.render, generator.sample_latents(self.count, seed=1)))

    def images(self, images: Images) -> float:
        return frechet_distance(self._features(images), self.reference)

    def _features(self, images: Images) -> Tensor:
        return in_batches(self.network.embed, images, image_size=self.side, device=default_device())


def _sheet(generator: Generator) -> Tensor:
    return as_bytes(generator.render(generator.sample_latents(STORED_SHEET_IMAGES)))
