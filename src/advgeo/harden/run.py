"""Hardening, from a user's arguments to its files."""

import copy
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import torch
from pydantic import BaseModel, ConfigDict, Field
from torch import nn

from advgeo.attacks import OMPGD
from advgeo.attacks.unforeseen import UNFORESEEN
from advgeo.data.own import own_images
from advgeo.evaluation.report import summary
from advgeo.evaluation.sanity import masking_checks
from advgeo.files import atomic_path
from advgeo.harden.checks import WORK, check_folder, check_networks
from advgeo.harden.study import own_study
from advgeo.manifold.base import Adopted
from advgeo.manifold.images import as_floats
from advgeo.models.loading import build, save_described
from advgeo.studies.amounts import Epsilon, choices, validated
from advgeo.studies.dmat.study import BASELINES, TABLE_5, DmatStudy, is_fitted
from advgeo.studies.profile import PUBLISHED, load_profile
from advgeo.studies.store import Store

FORMAT_VERSION = 1
COLUMNS = ("Clean", "PGD", "APGD", "OM-PGD", *UNFORESEEN, "Worst")
# Short names, which need no quotes in a shell and make good file names.
METHODS = {name.replace(" (", "-").rstrip(")"): name for name in TABLE_5}


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    methods: Annotated[tuple[str, ...], choices(METHODS), Field(min_length=1)] = ("DMAT",)
    epsilon: Epsilon | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Hardened:
    """The trained `models` by method, on the CPU, their Table 5, and the checks of its attacks.

    `table` has a row for each kind of images ("natural" or "projected"), method and attack.
    """

    models: dict[str, nn.Module]
    classes: tuple[str, ...]
    budgets: dict[str, float]
    table: pd.DataFrame
    checks: pd.DataFrame

    def __repr__(self) -> str:
        parts = []
        for images, rows in self.table.groupby("images", sort=False):
            wide = rows.pivot_table("accuracy", "method", "attack", sort=False)
            cells = (100 * wide).rename_axis(index=None, columns=None).round(1).to_string()
            parts.append(f"Accuracy in % on {rows['n'].iloc[0]} {images} test images:\n{cells}")
        failed = self.checks.index[~self.checks["passes"]]
        return "\n\n".join([*parts, *(f"A check for masked gradients fails: {n}" for n in failed)])


def harden(
    images: str | Path,
    out: str | Path,
    *,
    generator: str | nn.Module | None = None,
    generator_weights: str | Path | None = None,
    latent_shape: Sequence[int] | None = None,
    model: str | nn.Module | None = None,
    weights: str | Path | None = None,
    profile: str | Path = PUBLISHED,
    **options: Any,
) -> Hardened:
    """Project a folder of classes, calibrate, train and score, writing into the folder `out`.

    `generator` and `model` are modules, which are copied, or `module:function`. Without them, a
    StyleGAN and a small ResNet are trained from nothing. The `options` are `methods` and
    `epsilon`. A second call with the same `out` resumes, and computes only what has changed.
    """
    chosen, settings = validated(_Options, options), load_profile(profile)
    if chosen.epsilon:
        dmat = replace(settings.dmat, epsilon=chosen.epsilon, train_epsilon=chosen.epsilon)
        settings = settings.model_copy(update={"dmat": dmat})
    if generator is None and (generator_weights or latent_shape):
        raise ValueError("The generator's weights and latent shape need a generator.")
    if model is None and weights:
        raise ValueError("Weights to start from need a model.")
    folder = Path(out).expanduser()
    check_folder(folder, Path(images).expanduser())
    adopted = None
    if generator is not None:
        adopted = Adopted(build(copy.deepcopy(generator), generator_weights), latent_shape)
    network = None if model is None else build(copy.deepcopy(model), weights).cpu()
    data = own_images(images)
    study = own_study(data, adopted, network, settings, Store(folder / WORK, folder / WORK))
    check_networks(study)

    methods = {short: name for short, name in METHODS.items() if short in chosen.methods}
    methods = {name: name for name in BASELINES} | methods
    study.store.ensure(study.stages_of(list(methods.values())))
    found = _results(study, methods)
    _write(found, study, folder)
    return found


def _results(study: DmatStudy, methods: dict[str, str]) -> Hardened:
    names = list(methods.values())
    frames = {"natural": study.verdicts(names, natural=True), "projected": study.verdicts(names)}
    rows = []
    for images, verdicts in frames.items():
        for short, name in methods.items():
            own = {c: torch.tensor(v.to_numpy()) for c, v in verdicts.loc[name].items()}
            rows += [
                {"images": images, "method": short, "attack": attack}
                | summary(own["Clean"], own[attack])
                | {"fitted": is_fitted(name, attack)}
                for attack in COLUMNS
                if attack in own
            ]
    eta = study.latent_budget(study.settings.eta).value(study.store)
    unforeseen = study.store.record(study.budgets).metrics["budgets"]
    return Hardened(
        models={short: study.model(name) for short, name in methods.items()},
        classes=study.manifold.source.class_names,
        budgets={"PGD": study.settings.epsilon, "OM-PGD": eta} | unforeseen,
        table=pd.DataFrame(rows),
        checks=masking_checks(frames["projected"].groupby("model").mean()),
    )


def _write(found: Hardened, study: DmatStudy, folder: Path) -> None:
    from torchvision.utils import save_image  # slow to import

    stage = study.manifold.projector.generator
    widths = None if study.network else study.settings.widths
    for name, model in found.models.items():
        path = folder / f"{name}.safetensors"
        save_described(model, path, found.classes, stage.image_size, widths)
    with atomic_path(folder / "table5.csv") as scratch:
        found.table.to_csv(scratch, index=False)
    about = {
        "format": FORMAT_VERSION,
        "methods": list(found.models),
        "classes": found.classes,
        "size": stage.image_size,
        "budgets": found.budgets,
        "checks": found.checks.to_dict("index"),
    }
    with atomic_path(folder / "summary.json") as scratch:
        scratch.write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")

    x, y, w = study.manifold.projected.data(study.store, "test", 12)
    attack = OMPGD(stage.load(study.store).cpu(), found.budgets["OM-PGD"], seed=0)
    rows = as_floats(stage.natural("test")[0][:12]), x, attack(found.models["AT"], x, y, w).inputs
    with atomic_path(folder / "projections.png") as scratch:
        save_image(torch.cat(rows), scratch, nrow=len(x))
