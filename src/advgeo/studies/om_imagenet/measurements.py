"""What is measured about projection: what classifiers see, how fast it is, and how photos fare."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor

from advgeo.data.photos import skimage_photos
from advgeo.data.streaming import first
from advgeo.device import default_device, full_precision
from advgeo.evaluation import Report, evaluate
from advgeo.manifold.augment import shift_and_mirror
from advgeo.manifold.descent import NoisyAdam
from advgeo.manifold.projection import errors
from advgeo.models import Classifier, SmallResNet
from advgeo.randomness import seeded
from advgeo.studies import verdicts
from advgeo.studies.classifiers import ClassifierStage
from advgeo.studies.om_imagenet.editions import Edition
from advgeo.studies.om_imagenet.projector import Projector
from advgeo.studies.rechecking import check_close
from advgeo.studies.record import Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store
from advgeo.training import Recipe, train

ROUTES = ("ours", "ours, no encoder", "authors'")


@dataclass(frozen=True)
class Judge(ClassifierStage[Classifier]):
    """A small ResNet trained on one edition, and tested on it and on each of `others`."""

    edition: Edition
    others: tuple[Edition, ...]
    widths: tuple[int, ...]
    recipe: Recipe
    seed: int

    kind = "judge"

    def __str__(self) -> str:
        return f"classifier of {self.edition}, seed {self.seed}"

    def compute(self, store: Store, scratch: Path) -> Output:
        model = self.untrained()
        history = train(
            model,
            self.edition.images(store, "train"),
            self.recipe,
            augment=shift_and_mirror,
            seed=self.seed,
            checkpoint=scratch / "checkpoint.pt",
        )
        return verdicts.output_of(self._report(store, model, None)).with_training(history, model)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        count = None if full else verdicts.RECHECKED_SAMPLES
        verdicts.compare(record, self._report(store, self.load(store), count))

    def _report(self, store: Store, model: Classifier, count: int | None) -> Report:
        def correct(edition: Edition) -> Tensor:
            x, y = edition.images(store, "test")
            with full_precision():
                return evaluate(model, (first(x, count), y[:count]), {}).clean

        return Report(correct(self.edition), {str(other): correct(other) for other in self.others})

    def untrained(self) -> Classifier:
        with seeded(self.seed):
            model = Classifier(SmallResNet(widths=self.widths))
        return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload]


@dataclass(frozen=True)
class Race(Stage):
    """The loss on the first test images after whole runs of each length, by each of ROUTES.

    The authors' route also runs for `baseline_steps`. The tensors are named `ROUTE/STEPS`.
    """

    projector: Projector
    images: int
    lengths: tuple[int, ...]
    baseline_steps: int

    kind = "race"

    def __str__(self) -> str:
        return f"race of optimisers on the {self.projector.generator}"

    def compute(self, store: Store, scratch: Path) -> Output:
        runs = [(route, steps) for route in ROUTES for steps in self.lengths]
        rows, tensors = [], {}
        for route, steps, losses, distances in self._run(
            store, [*runs, ("authors'", self.baseline_steps)]
        ):
            tensors[f"{route}/{steps}"] = losses
            means = {"loss": float(losses.mean()), "distance": float(distances.mean())}
            rows.append({"route": route, "steps": steps} | means)
        return Output({"runs": rows}, tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        runs = [(row["route"], row["steps"]) for row in record.metrics["runs"]]
        for route, steps, losses, _ in self._run(store, runs if full else runs[:1]):
            # Rounding sends each image down another path, so only the means can agree.
            stored = record.tensors[f"{route}/{steps}"].mean()
            check_close(f"loss after {steps} steps ({route})", stored, losses.mean(), 0.05)

    def _run(
        self, store: Store, runs: Sequence[tuple[str, int]]
    ) -> Iterator[tuple[str, int, Tensor, Tensor]]:
        originals = self.projector.generator.natural("test")[0][: self.images]
        project, objective = self.projector.prepare(store), self.projector.objective()
        generator = self.projector.generator.load(store)
        for route, steps in runs:
            ours = replace(self.projector.descent, steps=steps)
            start = {} if route == "ours" else {"encoder": None}
            descent = NoisyAdam(steps) if route == "authors'" else ours
            latents = project(originals, descent=descent, progress=False, **start)
            losses = errors(generator.render(latents), originals, objective)["loss"]
            distances = generator.squared_distance(latents.to(default_device())).sqrt()
            yield route, steps, losses, distances


@dataclass(frozen=True)
class Photos(Stage):
    """The latents of photos that ship in scikit-image, which a published figure may show."""

    projector: Projector
    names: tuple[str, ...]

    kind = "photos"

    def __str__(self) -> str:
        return f"scikit-image's photos projected {self.projector}"

    def originals(self) -> Tensor:
        return skimage_photos(self.names, self.projector.generator.image_size)

    def compute(self, store: Store, scratch: Path) -> Output:
        latents = self.projector.prepare(store)(self.originals(), progress=False).half()
        return Output({}, {"latents": latents, "error": self._error(store, latents)})

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        check_close("error", record.tensors["error"], self._error(store, record.tensors["latents"]))

    def _error(self, store: Store, latents: Tensor) -> Tensor:
        projections = self.projector.generator.load(store).render(latents)
        return (projections - self.originals()).abs().mean((1, 2, 3))
