"""Fooling ratios against the budget, with the spread over seeds."""

import matplotlib.pyplot as plt
import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from advgeo.plots.style import COLOURS, GREY, WIDTH

WHOLE_RANGE = ("pi", 100)


def fooling_curves(
    frame: pd.DataFrame,
    lines: str,
    columns: str,
    rows: str = "training",
    *,
    epsilon: float,
    quoted: pd.DataFrame | None = None,
) -> Figure:
    """A panel for each of `rows` and `columns`, and a curve for each of `lines`.

    A band spans the seeds. `quoted` values are drawn as crosses, in the panels that they match.
    """
    row_names, column_names = frame[rows].unique(), frame[columns].unique()
    figure, grid = plt.subplots(
        len(row_names),
        len(column_names),
        figsize=(WIDTH, 0.5 + 2.6 * len(row_names)),
        sharex=True,
        sharey=True,
        squeeze=False,
    )
    for row, axes in zip(row_names, grid, strict=True):
        for column, axis in zip(column_names, axes, strict=True):
            for name, curve in frame[(frame[rows] == row) & (frame[columns] == column)].groupby(
                lines, sort=False
            ):
                sns.lineplot(
                    curve,
                    x="epsilon",
                    y="fooling_ratio",
                    errorbar=WHOLE_RANGE,
                    label=name,
                    color=COLOURS[str(name)],
                    linestyle=":" if name == "gradient" else "-",
                    legend=False,
                    ax=axis,
                )
            if quoted is not None:
                points = quoted[(quoted[rows] == row) & (quoted[columns] == column)]
                axis.scatter(
                    points["epsilon"],
                    points["fooling_ratio"],
                    c=list(points[lines].map(COLOURS)),
                    marker="x",
                    zorder=3,
                )
            axis.axvline(epsilon, color=GREY, linewidth=0.6)
            axis.set(
                title=f"{column}, {row}",
                xlabel=r"$\varepsilon = \|\delta\|_2 / \|x\|_2$",
                ylabel="fooling ratio",
            )
            axis.set(xlim=(0, None), ylim=(-0.03, 1.03))
            axis.yaxis.set_major_formatter(PercentFormatter(1))
    if quoted is not None:
        grid[0, 0].scatter([], [], color=GREY, marker="x", label="authors' (quoted)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return figure
