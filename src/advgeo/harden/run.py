"""Hardening, from a user's arguments to its files."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field
from torch import nn

from advgeo.amounts import Epsilon, changed, choices, validated
from advgeo.data.own import own_images
from advgeo.harden.checks import WORK, check_folder, check_networks
from advgeo.harden.files import earlier_methods, write
from advgeo.harden.results import Hardened, results_of
from advgeo.harden.study import own_study
from advgeo.manifold.base import Adopted
from advgeo.models.loading import build
from advgeo.studies.dmat.study import BASELINES, TABLE_5
from advgeo.studies.profile import PUBLISHED, load_profile
from advgeo.studies.store import Store

# Short names, which need no quotes in a shell and make good file names.
METHODS = {name.replace(" (", "-").rstrip(")"): name for name in TABLE_5}


class _Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    methods: Annotated[tuple[str, ...], choices(METHODS), Field(min_length=1)] = ("DMAT",)
    epsilon: Epsilon | None = None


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
    dmat = changed(settings.dmat, epsilon=chosen.epsilon, train_epsilon=chosen.epsilon)
    settings = settings.model_copy(update={"dmat": dmat})
    if generator is None and (generator_weights or latent_shape):
        raise ValueError("The generator's weights and latent shape need a generator.")
    if isinstance(model, str) and model.startswith(("timm:", "torchvision:", "book:")):
        raise ValueError(f"Build {model}, with your classes, in a function: module:function.")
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

    wanted = {*BASELINES, *chosen.methods, *earlier_methods(study, folder)}
    methods = {short: name for short, name in METHODS.items() if short in wanted}
    study.store.ensure(study.stages_of(list(methods.values())))
    found = results_of(study, methods)
    write(found, study, data, folder)
    return found
