"""The figures of an audit."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from advgeo.evaluation import wilson_interval
from advgeo.plots.style import BLACK, BLUE, WIDTH

MOST_LINES = 300


def accuracy_curve(budgets: pd.Series, epsilon: float, reach: float) -> Figure:
    """Accuracy against the L∞ budget, from each image's smallest breaking one."""
    figure, axis = plt.subplots(figsize=(WIDTH, 3))
    grid = np.geomspace(reach / 2048, reach, 200)
    survivors = len(budgets) - np.searchsorted(np.sort(budgets), grid * (1 + 1e-6), side="right")
    low, high = zip(*(wilson_interval(int(n), len(budgets)) for n in survivors), strict=True)
    axis.fill_between(255 * grid, low, high, step="post", color=BLUE, alpha=0.15, linewidth=0)
    axis.step(255 * grid, survivors / len(budgets), where="post", color=BLUE)
    axis.axvline(255 * epsilon, color=BLACK, linestyle=":", linewidth=1)
    axis.set(xscale="log", xlabel="L∞ budget, in 255ths", ylabel="accuracy", ylim=(-0.02, 1.02))
    axis.margins(x=0)
    axis.xaxis.set_major_formatter("{x:g}")
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def fisher_spectrum(images: pd.DataFrame) -> Figure:
    """Each image's eigenvalues by rank, and the largest against its `budget` if there is one."""
    values = np.array(images["eigenvalues"].tolist())
    values = np.where(values > 0, values, np.nan)
    breakable = images["budget"].between(0, np.inf, "neither") if "budget" in images else None
    panels = 2 if breakable is not None and breakable.any() else 1
    figure, axes = plt.subplots(1, panels, figsize=(WIDTH, 3), sharey=True, squeeze=False)
    ranks, shown = np.arange(1, values.shape[1] + 1), values[:: -(-len(values) // MOST_LINES)]
    axes[0, 0].set(yscale="log", xticks=ranks, xlabel="rank", ylabel="eigenvalue λ")
    if np.isnan(values).all():
        axes[0, 0].set_ylim(1e-9, 1)  # a logarithmic axis cannot scale itself to nothing
    axes[0, 0].plot(ranks, shown.T, "o-", color=BLUE, alpha=0.35, linewidth=0.7, markersize=3)
    if panels == 2:
        axes[0, 1].scatter(255 * images["budget"][breakable], values[breakable, 0], 14, BLUE)
        axes[0, 1].set(xlabel="smallest breaking budget, in 255ths", xlim=(0, None))
        axes[0, 1].set_title("the largest eigenvalue")
    return figure
