"""Editions of one set of images: the originals, their projections and their PCA."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from advgeo.data.images import as_floats
from advgeo.data.mixed10 import SPLITS, Split
from advgeo.data.streaming import Images, made, pieces
from advgeo.manifold.objective import Objective
from advgeo.manifold.projection import errors
from advgeo.randomness import seeded
from advgeo.studies.om_imagenet.networks import objective_of
from advgeo.studies.om_imagenet.projector import Projector
from advgeo.studies.om_imagenet.sources import Dataset, natural_images
from advgeo.studies.rechecking import check_close
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output, Stage
from advgeo.studies.store import Store

RECHECKED_IMAGES = 200


@dataclass(frozen=True)
class Originals:
    dataset: Dataset
    size: int

    def __str__(self) -> str:
        return f"{self.dataset} originals"

    def images(self, store: Store, split: Split) -> tuple[Images, Tensor]:
        images, labels = natural_images(self.dataset, split, self.size)
        return made(as_floats, images, self.size), labels


@dataclass(frozen=True)
class Projected(Stage):
    """The half-precision latents of `splits`, which are the record's weights.

    Everything is measured on g(w) of the rounded latents. The tensors, `SPLIT/NAME`, are each
    image's label, its errors, its latent's distance from the mean, and its mean brightness, by
    which anyone can check that they render the images that were measured.
    """

    projector: Projector
    splits: tuple[Split, ...] = SPLITS

    kind = "latents"

    def __str__(self) -> str:
        return f"projections {self.projector}"

    @property
    def size(self) -> int:
        return self.projector.generator.image_size

    def latents(self, store: Store, split: Split) -> Tensor:
        return store.weights(self)[split].float()

    def data(
        self, store: Store, split: Split, count: int | None = None
    ) -> tuple[Images, Tensor, Tensor]:
        """(g(w), y, w) on the CPU, for the whole split or its first `count` images."""
        latents = self.latents(store, split)[:count]
        labels = store.record(self).tensors[f"{split}/labels"][:count].long()
        generator = self.projector.generator.load(store)
        return made(generator.render, latents, generator.image_size), labels, latents

    def images(self, store: Store, split: Split) -> tuple[Images, Tensor]:
        return self.data(store, split)[:2]

    def compute(self, store: Store, scratch: Path) -> Output:
        project, objective = self.projector.prepare(store), self.projector.objective()
        latents: dict[str, Tensor] = {}
        tensors: dict[str, Tensor] = {}
        for split in self.splits:
            originals, labels = self.projector.generator.natural(split)
            latents[split] = project(originals, checkpoint=scratch / f"{split}.pt").half()
            measured = self._measure(store, latents[split], (originals, objective))
            measured["labels"] = labels.short()
            tensors |= {f"{split}/{name}": values for name, values in measured.items()}
        return Output(_means(tensors), tensors, latents)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        """Only the `full` check needs the originals."""
        _check_means(record)
        for split in self.splits:
            latents = self.latents(store, split)[: None if full else RECHECKED_IMAGES]
            against = None
            if full:
                originals, labels = self.projector.generator.natural(split)
                against = originals, self.projector.objective()
                if not torch.equal(labels.short(), record.tensors[f"{split}/labels"]):
                    raise MismatchError(f"its {split} labels are not the data set's")
            for name, fresh in self._measure(store, latents, against).items():
                check_close(name, record.tensors[f"{split}/{name}"][: len(fresh)], fresh)

    def _measure(
        self, store: Store, latents: Tensor, against: tuple[Tensor, Objective] | None
    ) -> dict[str, Tensor]:
        generator = self.projector.generator.load(store)

        def of_piece(rows: slice) -> dict[str, Tensor]:
            images = generator.render(latents[rows])
            distances = generator.squared_distance(latents[rows].to(generator.latent_mean))
            own = {"brightness": images.mean((1, 2, 3)), "distance": distances.sqrt().cpu()}
            return own | (errors(images, against[0][rows], against[1]) if against else {})

        return _concatenated(map(of_piece, pieces(len(latents), generator.image_size)))


@dataclass(frozen=True)
class Principal(Stage):
    """Reconstructions from the training images' leading principal components: a flat manifold."""

    originals: Originals
    components: int
    perceptual: str
    pixel_weight: float
    samples: int | None = None  # the first training images, which it is fitted to

    kind = "pca"

    def __str__(self) -> str:
        return f"{self.originals.dataset} PCA of {self.components} components"

    @property
    def size(self) -> int:
        return self.originals.size

    def images(self, store: Store, split: Split) -> tuple[Images, Tensor]:
        return self._reconstructed(store.weights(self), split)

    def compute(self, store: Store, scratch: Path) -> Output:
        rows = self.originals.images(store, "train")[0][: self.samples].flatten(1)
        with seeded(0):
            rank = min(2 * self.components, *rows.shape)
            basis = torch.pca_lowrank(rows, rank, niter=4)[2][:, : self.components]
        weights = {"mean": rows.mean(0), "basis": basis}
        tensors = self._measure(store, weights)
        return Output(_means(tensors), tensors, weights)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        _check_means(record)
        for name, fresh in self._measure(store, store.weights(self)).items():
            check_close(name, record.tensors[name].mean(), fresh.mean())

    def _measure(self, store: Store, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        originals = natural_images(self.originals.dataset, "test", self.size)[0]
        objective = objective_of(self.perceptual, self.pixel_weight)
        measured = errors(self._reconstructed(weights, "test")[0], originals, objective)
        return {f"test/{name}": values for name, values in measured.items()}

    def _reconstructed(self, weights: dict[str, Tensor], split: Split) -> tuple[Images, Tensor]:
        images, labels = natural_images(self.originals.dataset, split, self.size)
        return made(lambda rows: reconstruct(as_floats(rows), **weights), images, self.size), labels


Edition = Originals | Projected | Principal


def reconstruct(images: Tensor, mean: Tensor, basis: Tensor) -> Tensor:
    """The nearest points of the plane through `mean` along the columns of `basis`, clamped."""
    return (mean + (images.flatten(1) - mean) @ basis @ basis.T).view_as(images).clamp(0, 1)


def _concatenated(parts: Iterable[dict[str, Tensor]]) -> dict[str, Tensor]:
    listed = list(parts)
    return {name: torch.cat([part[name] for part in listed]) for name in listed[0]}


def _means(tensors: dict[str, Tensor]) -> dict[str, float]:
    return {name: float(t.double().mean()) for name, t in tensors.items() if t.is_floating_point()}


def _check_means(record: Record) -> None:
    for name, mean in _means(record.tensors).items():
        check_close(f"mean {name}", record.metrics[name], mean, tolerance=1e-5)
