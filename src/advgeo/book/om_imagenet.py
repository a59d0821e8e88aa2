"""The chapter on OM-ImageNet: its opening note, its tables, and the images that it may show."""

import math
from pathlib import Path

import pandas as pd
from torch import Tensor

from advgeo.book.chapter import Chapter
from advgeo.book.display import say
from advgeo.book.examples import first_of_each_class
from advgeo.data.images import read_images
from advgeo.data.mixed10 import SPLITS
from advgeo.plots import tables
from advgeo.studies.om_imagenet import quoted
from advgeo.studies.om_imagenet.study import OmImagenetStudy

DISTANCE_NAMES = {
    "lpips": "LPIPS",
    "vgg": "VGG distance",
    "random-features": "random-feature distance",
}
FEATURE_NAMES = {
    **dict.fromkeys(("lpips", "vgg"), "VGG-16's relu4_3, averaged over positions"),
    "random-features": "a small random network",
}


def om_imagenet_study(chapter: Chapter) -> OmImagenetStudy:
    """The study, with its records, after a note on the page of what it is."""
    study = OmImagenetStudy(chapter.profile.om_imagenet, chapter.store)
    chapter.store.ensure(study.stages())
    settings = study.settings
    say(
        f"> **Profile `{chapter.profile.name}`.** This page uses {study.source.title} at "
        f"{settings.architecture.image_size} px, with {DISTANCE_NAMES[settings.perceptual]} as the "
        "perceptual term. The paper uses Mixed-10 at 256 px and LPIPS."
    )
    return study


def settings_table(study: OmImagenetStudy) -> pd.DataFrame:
    """Our side of `quoted.SETTINGS`."""
    architecture, gan = study.settings.architecture, study.settings.gan
    (layers, style_size), size = architecture.latent_shape, architecture.image_size
    counts = " / ".join(f"{len(study.errors(split=split)):,}" for split in SPLITS)
    ours = [
        str(style_size),
        str(gan.batch_size),
        f"{gan.images:,}",
        f"{size} px",
        f"{layers} × {style_size}",
        f"{layers * style_size / (3 * size**2):.1%}",
        counts,
    ]
    rows = pd.Index(quoted.SETTINGS, name="setting")
    return pd.DataFrame({"paper": list(quoted.SETTINGS.values()), "ours": ours}, rows)


def editions_table(study: OmImagenetStudy) -> pd.DataFrame:
    """For each edition of the test images: its errors, and what classifiers make of it."""
    accuracy = study.verdicts().groupby(["trained_on", "tested_on", "seed"])["correct"].mean()
    distance_name, rows = DISTANCE_NAMES[study.settings.perceptual], {}
    for name in study.editions:
        means = {} if name == "originals" else study.errors(name).mean()
        measures = (
            ("PSNR", "psnr", 1),
            (distance_name, "perceptual", 3),
            ("distance", "distance", 1),
        )
        rows[name] = {
            title: f"{means[column]:.{digits}f}" if column in means else ""
            for title, column, digits in measures
        } | {
            title: tables.percent(accuracy[source, name]) if (source, name) in accuracy else ""
            for title, source in (
                ("trained on originals", "originals"),
                ("trained on itself", name),
            )
        }
    return pd.DataFrame(rows).T.rename_axis("test images")


def kept(study: OmImagenetStudy, trained_on: str, tested_on: str) -> str:
    share, low, high = study.share_kept(trained_on, tested_on)
    return f"{share:.0%} ({low:.0%} to {high:.0%})"


def race_verdict(study: OmImagenetStudy, route: str) -> str:
    """How soon `route` reaches the baseline's final loss, in words."""
    runs, target = study.race_results()
    own = runs[runs["route"] == route]
    steps = own.loc[own["loss"] <= target, "steps"].min()
    if math.isnan(steps):
        return f"does not reach it in {own['steps'].max()} steps, the longest run tried"
    factor = study.settings.baseline_steps / steps
    return f"reaches it in a run of {steps} steps, {factor:.1f} times fewer"


def training_time(study: OmImagenetStudy, network: str) -> str:
    """How long the "stylegan" or the "encoder" trained, over all restarts, and on what."""
    record = study.store.record(getattr(study, network))
    seconds = sum(report["seconds"] for report in record.metrics["rounds"])
    return f"{tables.duration(seconds)} by the wall clock, on {record.provenance['hardware']}"


def figure_1_images(chapter: Chapter, study: OmImagenetStudy) -> tuple[Tensor, Tensor, str]:
    """Originals, their latents, and a credit line for the caption."""
    if chapter.parameters.images == "bundled":
        credit = "The photos ship in scikit-image; none of them is in the data set."
        return study.photos.originals(), study.store.record(study.photos).tensors["latents"], credit
    originals, labels = study.natural("test")
    rows = first_of_each_class(labels, 1)[:, 0]
    credit = "These are the first test image of each class."
    return originals[rows], study.projected.latents(study.store, "test")[rows], credit


def project_photo(study: OmImagenetStudy, path: Path) -> tuple[Tensor, Tensor]:
    """An image file at the generator's size, and its latent, each as a batch of one."""
    original = read_images([path], study.settings.architecture.image_size) / 255
    return original, study.projector.prepare(study.store)(original, progress=False).half()
