"""Eigenvalues, and how well they describe a model."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from torch import Tensor

from advgeo.plots.style import BLACK, BLUE, COLOURS, GREEN, GREY, RED, WIDTH

MIDDLE_HALF = ("pi", 50)


def quadratic_fit(lengths: Tensor, curves: Mapping[str, tuple[Tensor, Tensor]]) -> Figure:
    """For each direction, the true KL and its quadratic form against the step's length."""
    figure, (left, right) = plt.subplots(1, 2)
    for colour, (name, (kl, quadratic)) in zip((RED, GREY), curves.items(), strict=True):
        left.loglog(lengths, kl, "o", color=colour, markersize=4, label=name)
        left.loglog(lengths, quadratic, color=colour)
        right.loglog(lengths, (kl / quadratic - 1).abs(), "o-", color=colour, markersize=4)
    left.set(xlabel=r"$\|\delta\|_2$", ylabel="KL divergence (nats)")
    left.set_title(r"KL (dots) and $\frac{1}{2}\delta^\top G_x \delta$ (lines)")
    right.set(xlabel=r"$\|\delta\|_2$", ylabel="relative error", title="How far apart they are")
    left.legend()
    return figure


def rank_cliff(values: Tensor, classes: int) -> Figure:
    """The leading eigenvalues of one dense Fisher matrix."""
    figure, axis = plt.subplots(figsize=(WIDTH * 0.7, 3))
    ranks = torch.arange(1, len(values) + 1)
    axis.semilogy(ranks, values.abs(), "o", color=BLUE)
    axis.axvline(classes - 0.5, color=GREY, linestyle=":")
    axis.set(xlabel="rank $j$", ylabel=r"$|\lambda_j|$", xticks=[1, 5, classes - 1, 15, 20])
    return figure


def spectra_of_digits(frames: Mapping[str, pd.DataFrame]) -> Figure:
    """Each model's median spectrum, and its top eigenvalue against its doubt, digit by digit."""
    figure, (left, right) = plt.subplots(1, 2)
    for name, frame in frames.items():
        _draw_spectrum(left, frame, color=COLOURS[name], label=name)
        doubt = (1 - frame["confidence"]).clip(lower=1e-7)
        right.scatter(doubt, frame[1], s=4, alpha=0.4, color=COLOURS[name], linewidths=0)
    right.set(xscale="log", yscale="log", xlabel="doubt: 1 − top probability")
    right.set_ylabel(r"top eigenvalue $\lambda_1$")
    return figure


def spectra_by_mu(sweep: pd.DataFrame) -> Figure:
    """The median spectrum at each mu, and the two traces against mu."""
    figure, (left, middle, right) = plt.subplots(1, 3, width_ratios=(1.4, 1, 1))
    groups = sweep.groupby("mu")
    shades = sns.color_palette("Greens", len(groups))[1:]
    for colour, (mu, frame) in zip([BLUE, *shades], groups, strict=True):
        _draw_spectrum(left, frame, color=colour, label=f"μ = {mu:g}")
    left.legend(fontsize=8, loc="lower left")
    labelled = sweep.assign(mu=sweep["mu"].map("{:g}".format))
    panels = (
        (middle, "output_trace", r"tr $G_s$: penalised"),
        (right, "trace", r"tr $G_x$: hoped for"),
    )
    for axis, column, title in panels:
        sns.boxplot(
            labelled, x="mu", y=column, color=GREEN, log_scale=True, showfliers=False, ax=axis
        )
        axis.set(xlabel="μ", ylabel="trace", title=title)
        axis.tick_params("x", rotation=60)
    return figure


def evs_optimum(mus: Tensor, optimum: Tensor, sweep: pd.DataFrame) -> Figure:
    """The confidence that minimises the EVS loss, beside that of the trained models."""
    figure, axis = plt.subplots(figsize=(WIDTH * 0.7, 3))
    axis.semilogx(mus, optimum, color=BLACK, label="minimum of the loss")
    sns.lineplot(
        sweep[sweep["mu"] > 0],
        x="mu",
        y="confidence",
        estimator="median",
        errorbar=MIDDLE_HALF,
        err_style="bars",
        marker="o",
        linestyle="",
        color=GREEN,
        label="trained models",
        ax=axis,
    )
    axis.set(xlabel="μ", ylabel="probability of the top class", ylim=(0, 1))
    return figure


def predictions(image: Tensor, probabilities: Mapping[str, Tensor]) -> Figure:
    """A grey image beside each model's probabilities for it."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 2.6), width_ratios=(1, 3.5))
    left.imshow(image[0], cmap="gray")
    left.set_axis_off()
    frame = pd.DataFrame({name: p.numpy() for name, p in probabilities.items()})
    frame.plot.bar(ax=right, logy=True, color=COLOURS, rot=0, xlabel="class", ylabel="probability")
    sns.move_legend(right, "lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    return figure


def _draw_spectrum(axis: Axes, frame: pd.DataFrame, **style: object) -> None:
    ranks = [column for column in frame if isinstance(column, int)]
    low, median, high = (frame[ranks].quantile(q).to_numpy() for q in (0.25, 0.5, 0.75))
    (line,) = axis.semilogy(ranks, median, "o-", markersize=4, **style)
    axis.fill_between(ranks, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axis.set(xlabel="rank $j$", ylabel=r"eigenvalue $\lambda_j$", xticks=ranks)
    axis.legend()
