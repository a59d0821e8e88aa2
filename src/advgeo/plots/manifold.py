"""A generator, its training, and the images projected onto it."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, NullFormatter
from torch import Tensor
from torch.nn import functional as F

from advgeo.plots.images import image_grid
from advgeo.plots.style import BLACK, BLUE, GREY, ORANGE, RED, SKY, WIDTH


def sheet(rows: Mapping[str, Tensor]) -> Figure:
    """A labelled row for each batch, drawn as one picture a row: fast for hundreds of images."""
    framed = {name: F.pad(images, (0, 1), value=1.0) for name, images in rows.items()}
    return image_grid({name: torch.cat(list(row), -1)[None] for name, row in framed.items()})


def projection_sketch(curve: Tensor, points: Tensor, projections: Tensor) -> Figure:
    """Points near a curve, and the same points moved onto it."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.4))
    for axis, title in (left, "Natural images: near the manifold"), (right, "OM-ImageNet: on it"):
        axis.plot(*curve.T, color=BLACK, linewidth=1, label="range of $g$")
        axis.set(title=title, aspect="equal", xticks=[], yticks=[], frame_on=False)
    gaps = torch.stack([points, projections])
    left.plot(gaps[..., 0], gaps[..., 1], color=GREY, linewidth=0.8)
    left.scatter(*points.T, color=ORANGE, zorder=3, label="$x$")
    right.scatter(*projections.T, color=BLUE, zorder=3, label="$g(w)$")
    right.set(xlim=left.get_xlim(), ylim=left.get_ylim())
    for axis in left, right:
        axis.legend(loc="upper right")
    return figure


def training_curves(rounds: pd.DataFrame, floor: float) -> Figure:
    """The Fréchet distance, and the discriminator's verdicts, against the images shown."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.8), sharex=True)
    left.semilogy(rounds["images"], rounds["frechet"], "o-", color=BLUE, markersize=3)
    left.axhline(floor, color=GREY, linestyle=":", label="training images")
    left.set(ylabel="Fréchet distance", xlim=(0, None))
    for column, label, colour in ("real_logit", "real", ORANGE), ("fake_logit", "generated", BLUE):
        right.plot(rounds["images"], rounds[column], "o-", color=colour, markersize=3, label=label)
    right.set_ylabel("discriminator's mean logit")
    for axis in left, right:
        axis.set_xlabel("images shown")
        axis.xaxis.set_major_formatter(EngFormatter())
        axis.legend()
    return figure


def race_curves(runs: pd.DataFrame, target: float) -> Figure:
    """The loss, and the latents' distance from the mean, after runs of each length."""
    figure, (left, right) = plt.subplots(1, 2, sharex=True)
    routes = runs.groupby("route", sort=False)
    for colour, (route, own) in zip((BLUE, SKY, RED), routes, strict=True):
        for axis, column in (left, "loss"), (right, "distance"):
            axis.semilogx(own["steps"], own[column], "o-", color=colour, markersize=4, label=route)
    left.axhline(target, color=GREY, linestyle=":")
    left.set(ylabel="mean loss", ylim=(0, None))
    right.set(ylabel="distance from the mean latent (σ)", ylim=(0, None))
    lengths = runs["steps"].unique()
    for axis in left, right:
        axis.set_xlabel("steps in the run")
        axis.set_xticks(lengths, map(str, lengths), size=8)
        axis.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(*left.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def errors_by_class(
    errors: pd.DataFrame, class_names: Sequence[str], columns: Mapping[str, str]
) -> Figure:
    """A box for each class and each of `columns`, which maps them to their axis labels."""
    figure, axes = plt.subplots(1, len(columns), figsize=(WIDTH, 3.4), sharey=True)
    named = errors.assign(name=[class_names[label] for label in errors["labels"]])
    for axis, (column, label) in zip(axes, columns.items(), strict=True):
        sns.boxplot(
            named,
            x=column,
            y="name",
            order=class_names,
            whis=(5, 95),
            showfliers=False,
            color=SKY,
            ax=axis,
        )
        axis.set(xlabel=label, ylabel="")
    return figure
