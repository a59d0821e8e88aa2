"""Grids of images."""

from collections.abc import Collection, Mapping, Sequence

import matplotlib.pyplot as plt
import torch
from matplotlib.figure import Figure
from torch import Tensor

from advgeo.plots.style import RED, WIDTH


def image_grid(
    rows: Mapping[str, Tensor],
    *,
    titles: Sequence[str] = (),
    signed: Collection[str] = (),
    notes: Mapping[str, Sequence[str]] | None = None,
    width: float = WIDTH,
) -> Figure:
    """A labelled row for each batch of images in [0, 1], with `titles` over the columns.

    Rows named in `signed` are scaled image by image, with zero in the middle: red is positive
    and blue negative, or grey is zero for colour images. `notes` go under a row's images, and
    are red if they start with ✗.
    """
    notes = notes or {}
    columns = max(map(len, rows.values()))
    shape = next(iter(rows.values())).shape
    side = (width - 1.0) / columns * shape[-2] / shape[-1]
    height = len(rows) * side + 0.2 * len(notes) + 0.25 * bool(titles)
    figure, grid = plt.subplots(len(rows), columns, figsize=(width, height), squeeze=False)
    figure.get_layout_engine().set(w_pad=0.02, h_pad=0.02, wspace=0, hspace=0)  # type: ignore
    for axes, (name, images) in zip(grid, rows.items(), strict=True):
        for axis in axes:
            axis.set(xticks=[], yticks=[], frame_on=False)
        for axis, image in zip(axes, images.detach().cpu().float(), strict=False):
            if name in signed:
                image = centred(image)
            pixels = image.clamp(0, 1).permute(1, 2, 0)
            axis.imshow(pixels, cmap="RdBu_r" if name in signed else "gray", vmin=0, vmax=1)
        for axis, note in zip(axes, notes.get(name, ()), strict=False):
            axis.set_xlabel(note, labelpad=1, size=9, color=RED if note[:1] == "✗" else "black")
        axes[0].set_ylabel(name, rotation=0, ha="right", va="center")
    for axis, title in zip(grid[0], titles, strict=False):
        axis.set_title(title, size=9)
    return figure


def readings(logits: Tensor, y: Tensor) -> list[str]:
    """Each prediction as a note for `image_grid`, marked if it is wrong."""
    pairs = zip(logits.argmax(1).tolist(), y.tolist(), strict=True)
    return [f"{read}" if read == label else f"✗ {read}" for read, label in pairs]


def gallery(original: Tensor, versions: Mapping[str, Tensor], columns: int = 3) -> Figure:
    """One (1, 3, h, w) image and its versions, each with its scaled difference in a corner."""
    panels = {"original": original, **versions}
    lines = -(-len(panels) // columns)
    figure, grid = plt.subplots(lines, columns, figsize=(WIDTH, WIDTH * 1.08 * lines / columns))
    for axis in grid.flat:
        axis.set_axis_off()
    for axis, (name, image) in zip(grid.flat, panels.items(), strict=False):
        axis.imshow(image[0].permute(1, 2, 0))
        axis.set_title(name)
        if name in versions:
            inset = axis.inset_axes((0.64, 0.0, 0.36, 0.36), xticks=[], yticks=[], frame_on=False)
            inset.imshow(centred((image - original)[0], 0.99).permute(1, 2, 0))
    return figure


def centred(difference: Tensor, quantile: float = 1.0) -> Tensor:
    """A difference stretched to [0, 1], with zero in the middle."""
    reach = difference.abs().quantile(quantile).clamp(min=torch.finfo().tiny)
    return (0.5 + difference / (2 * reach)).clamp(0, 1)
