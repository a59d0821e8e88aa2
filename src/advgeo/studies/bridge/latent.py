"""Measurements of Table 5's models in the generator's latent space, on the test split."""

from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo import fisher
from advgeo.attacks import FGM, FGSM, OMOSSA, PGD, Attack, Noise, smallest_budget
from advgeo.evaluation import Report, evaluate
from advgeo.manifold.tangent import tangent_shares
from advgeo.models import PullBack
from advgeo.randomness import seeded
from advgeo.studies import verdicts
from advgeo.studies.dmat.models import Defended, LatentBudget
from advgeo.studies.dmat.scores import breaking_attack
from advgeo.studies.rechecking import (
    LONG_ATTACK_TOLERANCE,
    check_mostly_close,
    long_attack_images,
)
from advgeo.studies.record import Record
from advgeo.studies.stage import Output, Stage
from advgeo.studies.store import Store
from advgeo.subject import logits_of

SEARCHED_RADII = 8  # how far the search for a breaking latent step goes, in radii of the attacks
EQUAL_COST, LONG = "OM-PGD, equal cost", "OM-PGD, long"


def equal_cost_steps(classes: int) -> int:
    """OM-OSSA makes three forward passes and classes - 1 backward ones; a PGD step, one of each."""
    return -(-(classes + 2) // 2)


@dataclass(frozen=True)
class _InLatentSpace(Stage):
    model: Defended
    eta: LatentBudget
    steps: int
    samples: int | None

    def parts(self, store: Store, full: bool) -> tuple[nn.Module, nn.Module, tuple[Tensor, ...]]:
        """The classifier, the generator, and (x, y, w)."""
        count = long_attack_images(self.samples, full)
        projected = self.model.data
        generator = projected.projector.generator.load(store)
        x, y, w = projected.data(store, "test", count)
        return self.model.load(store), generator, (x[:], y, w)

    def radius(self, store: Store, latents: Tensor) -> float:
        """The L2 length of a corner of the box of half-width η."""
        return self.eta.value(store) * latents[0].numel() ** 0.5


@dataclass(frozen=True)
class Race(_InLatentSpace):
    """Latent attacks that may all go equally far in L2."""

    kind = "latent-race"

    def __str__(self) -> str:
        return f"latent attacks of equal length at {self.eta} on {self.model}"

    def compute(self, store: Store, scratch: Path) -> Output:
        return verdicts.output_of(self._measure(store, full=True))

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        verdicts.compare(record, self._measure(store, full), LONG_ATTACK_TOLERANCE)

    def _measure(self, store: Store, full: bool) -> Report:
        model, generator, (x, y, w) = self.parts(store, full)
        radius, classes = self.radius(store, w), logits_of(model, x[:1]).shape[1]
        rivals: dict[str, Attack] = {
            "noise": Noise(radius, bounds=None),
            "OM-FGSM": FGSM(self.eta.value(store), bounds=None),
            "gradient": FGM(radius, bounds=None),
            EQUAL_COST: PGD(radius, steps=equal_cost_steps(classes), norm="l2", bounds=None),
            LONG: PGD(radius, steps=self.steps, norm="l2", bounds=None),
        }
        spectral = evaluate(model, (x, y, w), {"OM-OSSA": OMOSSA(generator, radius)})
        others = evaluate(PullBack(model, generator), (w, y), rivals)
        return Report(spectral.clean, spectral.correct | others.correct)


@dataclass(frozen=True)
class Geometry(_InLatentSpace):
    """At each image: the softmax margin, and for both pixels and latents the top eigenvalue and
    the smallest L2 step that breaks the model."""

    kind = "geometry"

    def __str__(self) -> str:
        return f"eigenvalues and breaking budgets of {self.model}"

    def compute(self, store: Store, scratch: Path) -> Output:
        tensors = self._measure(store, full=True)
        return Output({"n": len(tensors["margin"])}, tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        check_mostly_close(record, self._measure(store, full))

    def _measure(self, store: Store, full: bool) -> dict[str, Tensor]:
        model, generator, (x, y, w) = self.parts(store, full)
        likeliest = logits_of(model, x).cpu().double().softmax(1).topk(2).values
        tensors = {"margin": likeliest[:, 0] - likeliest[:, 1]}
        far = SEARCHED_RADII * self.radius(store, w)
        searches = {
            "pixel": (model, x, breaking_attack(self.steps, x.shape[-1])),
            "latent": (
                PullBack(model, generator),
                w,
                PGD(far, far / 4, self.steps, norm="l2", bounds=None, seed=0),
            ),
        }
        for space, (network, inputs, attack) in searches.items():
            tensors[f"{space} value"] = fisher.spectrum(network, inputs).values[:, 0]
            tensors[f"{space} budget"] = smallest_budget(attack, network, inputs, y).eps
        return tensors


@dataclass(frozen=True)
class Tangents(Stage):
    """The share of each model's top pixel-space eigenvector that lies in the tangent space.

    There are two controls: Gaussian noise, and the same model's eigenvector at another image, which
    is as smooth as the real one but knows nothing of this image.
    """

    models: tuple[Defended, ...]
    samples: int

    kind = "tangents"

    def __str__(self) -> str:
        return f"tangent shares of {len(self.models)} models"

    def compute(self, store: Store, scratch: Path) -> Output:
        tensors = self._measure(store, self.samples)
        return Output({"n": len(tensors["noise"])}, tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        check_mostly_close(
            record, self._measure(store, self.samples if full else min(self.samples, 8))
        )

    def _measure(self, store: Store, count: int) -> dict[str, Tensor]:
        projected = self.models[0].data
        generator = projected.projector.generator.load(store)
        images, _, w = projected.data(store, "test", count + 1)
        x = images[:]
        vectors = torch.cat([fisher.spectrum(m.load(store), x).vectors for m in self.models], 1)
        shares, ranks = [], []
        for row, latent in enumerate(w[:-1].to(generator.latent_mean)):
            with seeded(row):
                directions = torch.cat([*vectors[row : row + 2], torch.randn_like(x[:1])])
            share, rank = tangent_shares(generator, latent, directions)
            shares.append(share.float().cpu())
            ranks.append(rank)
        own, other, noise = torch.stack(shares).split([len(self.models)] * 2 + [1], 1)
        return {"own": own, "other": other, "noise": noise[:, 0], "rank": torch.tensor(ranks)}
