"""The model under audit, with the preprocessing and the classes that belong to it."""

import os
from dataclasses import replace
from pathlib import Path
from unittest import mock

from torch import nn

from advgeo.audit.classes import Classes, imagenet
from advgeo.audit.preprocessing import Preprocessing, Target, normalised
from advgeo.checks import check_choice
from advgeo.models import Classifier
from advgeo.models.loading import build, description_of, load_weights
from advgeo.models.resnet import named_resnet
from advgeo.studies.dmat.study import ROWS
from advgeo.studies.fisher_paper.study import DEFENCES, FisherStudy
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import dmat_study
from advgeo.studies.store import Store

Weights = Path | str | None


def load_target(
    model: str | Path | nn.Module,
    weights: Weights,
    classes: Classes | None,
    preprocessing: Preprocessing,
    profile: str,
) -> Target:
    """A model in any of the forms that `audit` lists. Given `classes` replace its own."""
    if isinstance(model, Path) or (isinstance(model, str) and model.endswith(".safetensors")):
        if weights:
            raise ValueError(f"{model} holds its own weights. Leave the others out.")
        return load_target(_hardened(model), model, classes, preprocessing, profile)
    family, _, name = model.partition(":") if isinstance(model, str) else ("", "", "")
    if family not in ("timm", "torchvision", "book"):
        return _from_own_code(model, weights, classes, preprocessing)

    if preprocessing != Preprocessing():
        raise ValueError(f"A {family} model brings its own size, mean and std. Leave them out.")
    if family == "book":
        target = _from_the_book(name, weights, profile)
    else:
        # torch.hub would otherwise unpickle whatever it finds in its cache.
        with mock.patch.dict(os.environ, TORCH_FORCE_WEIGHTS_ONLY_LOAD="1"):
            head = {"num_classes": len(classes.names)} if weights and classes else {}
            target = (_from_timm if family == "timm" else _from_torchvision)(name, weights, head)
    return replace(target, classes=classes or target.classes)


def _from_own_code(
    model: str | nn.Module, weights: Weights, classes: Classes | None, preprocessing: Preprocessing
) -> Target:
    if isinstance(model, str) and ":" not in model:
        raise ValueError(
            f"The model {model!r} must be timm:NAME, torchvision:NAME, book:NAME or "
            "module:function. A file of weights goes in --weights."
        )
    if weights and (about := description_of(weights)):
        stored, own = Classes(tuple(about["classes"])), Preprocessing(size=about["size"])
        if classes not in (None, stored) or preprocessing not in (Preprocessing(), own):
            raise ValueError(
                f"{weights} takes RGB in [0, 1] at {own.size} px, and has the classes "
                f"{about['classes']}. Leave out the size, mean, std and classes."
            )
        classes, preprocessing = stored, own
    return preprocessing.around(build(model, weights), classes)


def _hardened(path: str | Path) -> nn.Module:
    if not Path(path).expanduser().is_file():
        raise ValueError(f"There is no file {path}.")
    about = description_of(path)
    if "architecture" not in about:
        raise ValueError(
            f"{path} is not one of the ResNets that `advgeo harden` writes. Name the network "
            "with --model, and give this file as --weights."
        )
    return Classifier(named_resnet(about["architecture"], len(about["classes"]), about["widths"]))


def _from_timm(name: str, weights: Weights, head: dict[str, int]) -> Target:
    import timm  # slow to import

    try:
        network = timm.create_model(name, pretrained=weights is None, **head)  # type: ignore
    except (RuntimeError, OSError) as error:
        raise ValueError(f"timm cannot load {name!r}: {error}") from None
    if not network.num_classes:
        raise ValueError(f"{name} has no classifier: it only extracts features.")
    config = timm.data.resolve_model_data_config(network)
    classes = None
    if weights is not None:  # they may have been trained on anything
        load_weights(network, weights)
    elif names := dict(network.pretrained_cfg).get("label_names"):  # type: ignore
        classes = Classes(tuple(names))
    elif ":" not in name and (subset := timm.data.infer_imagenet_subset(network)):
        classes = imagenet(subset)
    _, height, width = config["input_size"]
    words = f"timm's own: a {height} × {width} px crop of {config['crop_pct']:.0%}"
    prepare = timm.data.create_transform(**config, normalize=False)
    return normalised(network, prepare, words, config["mean"], config["std"], classes)


def _from_torchvision(name: str, weights: Weights, head: dict[str, int]) -> Target:
    from torchvision import models  # slow to import

    architecture, _, version = name.partition(".")
    check_choice("A torchvision classifier", architecture, models.list_models(models))
    versions = models.get_model_weights(architecture).__members__
    check_choice(f"The weights of {architecture}", version or "DEFAULT", list(versions))
    published = versions[version or "DEFAULT"]
    if weights is None:
        try:
            network = models.get_model(architecture, weights=published)
        except OSError as error:
            raise ValueError(f"torchvision cannot download {published.url}: {error}") from None
    elif architecture in ("googlenet", "inception_v3"):
        raise ValueError(
            f"A file does not say whether {architecture} was built with transform_input. Build it "
            "in a function of your own, and name that as module:function."
        )
    else:
        network = load_weights(models.get_model(architecture, **head), weights)
    own, prepare = published.transforms(), published.transforms(mean=[0], std=[1])
    words = f"torchvision's own: a {own.crop_size[0]} px crop from {own.resize_size[0]} px"
    return normalised(network, prepare, words, own.mean, own.std, None if weights else imagenet())


def _from_the_book(name: str, weights: Weights, profile: str) -> Target:
    check_choice("A model of the book", name, [*DEFENCES, *ROWS])
    # The published book's models take hours to train, which an audit must not start unasked.
    settings, store = load_profile(profile), Store(stored_only=True)
    network: nn.Module
    if name in DEFENCES:
        network = FisherStudy(settings.mnist, store).model(name)
        names, preprocessing = tuple("0123456789"), Preprocessing(size=28, grey=True)
    else:
        study = dmat_study(settings, store)
        network, names = study.model(name), study.manifold.source.class_names
        preprocessing = Preprocessing(size=study.manifold.stylegan.image_size)
    return preprocessing.around(build(network, weights), Classes(names))
