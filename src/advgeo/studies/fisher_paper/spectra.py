"""A model's Fisher spectra, and how its top eigenvectors stand to another model's."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import torch
from scipy import stats
from torch import Tensor

from advgeo import fisher
from advgeo.device import full_precision
from advgeo.studies.fisher_paper.attacked import Column, Trial
from advgeo.studies.fisher_paper.models import Model
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output, Stage
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of


@dataclass(frozen=True)
class Spectra(Stage):
    """All nine eigenvalues, and the ten probabilities, at each of the first test images."""

    model: Model
    samples: int

    kind = "spectra"

    def __str__(self) -> str:
        return f"spectra of {self.model}"

    def compute(self, store: Store, scratch: Path) -> Output:
        tensors = self._measure(store, self.samples)
        return Output({"n": min(map(len, tensors.values()))}, tensors)

    def recheck(self, store: Store, record: Record, full: bool) -> None:
        fresh = self._measure(store, self.samples if full else min(self.samples, 100))
        for name, now in fresh.items():
            before = record.tensors[name][: len(now)]
            # A tie in max-pooling may break the other way, so a few samples may differ.
            agree = (now - before).abs().amax(1) <= 0.01 * before.amax(1)
            if agree.float().mean() < 0.95:
                raise MismatchError(f"{int((~agree).sum())} of {len(now)} {name} differ by over 1%")

    def _measure(self, store: Store, count: int) -> dict[str, Tensor]:
        values, _, logits = top_pairs(self.model, store, count, top=9)
        return {"values": values, "probabilities": logits.softmax(1)}


@dataclass(frozen=True)
class Overlap(Spectra):
    """At each image: the top eigenvalue, the margin between the two largest logits, and the
    absolute cosine between the top eigenvector and that of `other`, both in pixel space."""

    other: Model

    kind = "overlap"

    def __str__(self) -> str:
        return f"overlap of {self.model} with {self.other}"

    def _measure(self, store: Store, count: int) -> dict[str, Tensor]:
        values, ours, logits = top_pairs(self.model, store, count, top=1)
        theirs = top_pairs(self.other, store, count, top=1)[1]
        cosines = (ours * theirs).flatten(2).sum(2).abs()
        return {"values": values, "cosines": cosines, "margins": -logits.topk(2).values.diff()}


def overlap_of(transfer: Trial) -> Overlap:
    """Between the two models of a transfer attack, on its images."""
    assert transfer.source is not None
    return Overlap(transfer.target, transfer.effort.samples, transfer.source)


def overlap_frame(store: Store, transfers: Mapping[tuple[str, int], Trial]) -> pd.DataFrame:
    """A row for each model, seed and image: `Overlap`'s measures, whether the model is right, and
    whether the source's spectral attack fools it at the largest budget."""
    store.ensure([*transfers.values(), *map(overlap_of, transfers.values())])
    frames = {}
    for cell, transfer in transfers.items():
        tensors = store.record(overlap_of(transfer)).tensors
        report = report_of(store.record(transfer))
        columns = {name[:-1]: tensors[name][:, 0].double() for name in sorted(tensors)}
        columns["right"] = report.clean
        columns["fooled"] = ~report.correct[str(Column("OSSA", max(transfer.budgets)))]
        frames[cell] = pd.DataFrame({name: column.numpy() for name, column in columns.items()})
    return pd.concat(frames, names=["model", "seed", "image"]).reset_index()


def predictive_power(overlaps: pd.DataFrame, measure: str) -> pd.Series:
    """For each model and seed, the area under the ROC curve: among the images that it reads
    correctly, the chance that a fooled one has a larger `measure` than one that is not."""

    def area(images: pd.DataFrame) -> float:
        images = images[images["right"]]
        fooled, safe = (images.loc[images["fooled"] == side, measure] for side in (True, False))
        pairs = len(fooled) * len(safe)
        return stats.mannwhitneyu(fooled, safe).statistic / pairs if pairs else math.nan

    return overlaps.groupby(["model", "seed"])[["right", "fooled", measure]].apply(area)


def top_pairs(stage: Model, store: Store, count: int, top: int) -> tuple[Tensor, Tensor, Tensor]:
    """Eigenvalues, eigenvectors and logits at the first test images."""
    model = stage.load(store)
    x, _ = stage.test_data(model, count)
    with torch.no_grad(), full_precision():
        logits = torch.cat([model.body(part) for part in x.split(250)])
    values, vectors = fisher.spectrum(model.body, x, top=top)
    return values.cpu(), vectors.cpu(), logits.cpu()
