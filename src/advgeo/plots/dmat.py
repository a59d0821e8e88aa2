"""The figures of the DMAT chapters."""

from collections.abc import Mapping, Sequence

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
import torch
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from torch import Tensor, nn

from advgeo.plots.plane import draw_regions
from advgeo.plots.style import BLACK, BLUE, COLOURS, PINK, RED, WIDTH
from advgeo.training import Recipe


@torch.no_grad()
def two_attacks(
    model: nn.Module,
    generator: nn.Module,
    w: Tensor,
    eps: float,
    eta: float,
    ends: Sequence[Tensor],
) -> Figure:
    """A curve in the plane, a point on it, its two budgets, and where each attack ends."""
    figure, axis = plt.subplots(figsize=(6.6, 4))
    draw_regions(axis, model)
    x = generator(w)[0]
    axis.plot(*generator(torch.linspace(-2, 2, 200)[:, None]).T, color=BLACK, label="the manifold")
    axis.add_patch(plt.Rectangle((x - eps).tolist(), 2 * eps, 2 * eps, fill=False, color=PINK))
    arc = generator(w + torch.linspace(-eta, eta, 50)[:, None])
    axis.plot(*arc.T, color=RED, linewidth=5, alpha=0.5)
    for end, colour, name in zip(ends, (PINK, RED), ("PGD", "OM-PGD"), strict=True):
        axis.plot(*end[0], "X", color=colour, markersize=9, zorder=3, label=name)
    axis.scatter(*x, color=BLACK, zorder=3, label="$x = g(w)$")
    axis.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def schedule(recipe: Recipe) -> Figure:
    figure, axis = plt.subplots(figsize=(WIDTH * 0.7, 2.6))
    epochs = np.linspace(0, recipe.epochs, 401)
    axis.plot(epochs, [recipe.rate_at(epoch) for epoch in epochs], color=BLUE)
    axis.set(xlabel="epoch", ylabel="learning rate")
    axis.locator_params("x", integer=True)
    return figure


def side_by_side(papers: pd.DataFrame, ours: pd.DataFrame) -> Figure:
    """Two tables of accuracies in percent as heat maps, the paper's above ours."""
    figure, axes = plt.subplots(2, 1, figsize=(WIDTH, 1.2 + 0.56 * len(ours)))
    for axis, title, frame in zip(
        axes, ("The paper (quoted)", "Ours"), (papers, ours), strict=True
    ):
        sns.heatmap(frame, vmin=0, annot=True, fmt=".0f", cmap="Blues", cbar=False, ax=axis)
        axis.set(title=title, ylabel="")
        axis.tick_params(length=0, rotation=0)
    return figure


def gains(papers: pd.Series, ours: pd.Series, half_widths: pd.Series, label: str) -> Figure:
    """One model's lead over another in each column, in points."""
    figure, axis = plt.subplots(figsize=(WIDTH, 2.8))
    places = np.arange(len(ours))
    axis.errorbar(places, ours, half_widths, fmt="o", color=BLUE, label="ours, with 95% interval")
    axis.scatter(places + 0.15, papers, color=BLACK, marker="x", label="the paper (quoted)")
    axis.axhline(0, color=BLACK, linewidth=0.6)
    axis.set(xticks=places, xticklabels=ours.index, ylabel=label)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def survival(distances: pd.DataFrame) -> Figure:
    """Each model's accuracy against the L2 budget, from its smallest breaking budgets."""
    figure, axis = plt.subplots(figsize=(WIDTH * 0.75, 3))
    finite = distances.replace(np.inf, np.nan)
    budgets = np.linspace(0, finite.quantile(0.99).max(), 300)
    for name, values in distances.items():
        accuracy = (values.to_numpy() > budgets[:, None]).mean(1)
        axis.plot(budgets, accuracy, color=COLOURS[str(name)], label=name)
    axis.set(xlabel="L2 budget", ylabel="accuracy", xlim=(0, None), ylim=(0, None))
    axis.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axis.legend()
    return figure


def heat_maps(x: Tensor, attacked: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """|attacked - x| for each model, as RGB rows on one scale: brighter is larger."""
    sizes = {name: (images - x).abs().mean(1) for name, images in attacked.items()}
    top = torch.stack(list(sizes.values())).quantile(0.995).clamp(min=1e-12)
    colours = plt.get_cmap("inferno")
    return {
        name: torch.from_numpy(colours((size / top).numpy())[..., :3]).permute(0, 3, 1, 2)
        for name, size in sizes.items()
    }
