"""The figures of the chapter that joins the two papers."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from advgeo.plots.style import BLACK, COLOURS, GREY, WIDTH


def tangent_shares(shares: pd.DataFrame) -> Figure:
    """Each model's mean share with its 95% interval, beside the two controls."""
    figure, axis = plt.subplots(figsize=(WIDTH * 0.85, 3.3))
    names = {"own": "this image's eigenvector", "other": "another image's"}
    rows = shares.rename(columns=names).reset_index().melt("model", list(names.values()))
    sns.pointplot(
        rows,
        x="value",
        y="model",
        hue="variable",
        palette=[BLACK, GREY],
        markers=["o", "s"],
        linestyle="none",
        markersize=3,
        dodge=0.35,
        err_kws={"linewidth": 1.2},
        seed=0,
        ax=axis,
    )
    axis.axvline(shares["noise"].mean(), color=BLACK, linestyle=":", label="a random direction")
    axis.set(xlabel="share of the squared length in the tangent space", ylabel="", xlim=(0, 1))
    axis.xaxis.set_major_formatter(PercentFormatter(1))
    axis.legend().remove()
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def predictors(geometry: pd.DataFrame, models: list[str]) -> Figure:
    """The smallest breaking step in pixels against each predictor: a point an image."""
    figure, axes = plt.subplots(1, 2, figsize=(WIDTH, 3.1), sharey=True)
    for name in models:
        images = geometry.loc[name].query("`pixel budget` > 0")
        for axis, column in zip(axes, ("pixel value", "margin"), strict=True):
            axis.scatter(images[column], images["pixel budget"], 7, COLOURS[name], label=name)
    axes[0].set(
        xscale="log", yscale="log", xlabel="top eigenvalue", ylabel="smallest breaking L2 step"
    )
    axes[1].set(xlabel="softmax margin")
    figure.legend(
        *axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, markerscale=2
    )
    return figure
