"""Classifiers of points in the plane, where the geometry can be seen."""

import math
from collections.abc import Mapping

import matplotlib.pyplot as plt
import torch
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from torch import Tensor, nn

from advgeo.fisher import Spectrum
from advgeo.plots.style import BLACK, BLUE, COLOURS, GREEN, GREY, ORANGE, WIDTH

CLASS_COLOURS = [BLUE, ORANGE, GREEN]
EXTENT = 2.0


def lattice(side: int, extent: float = EXTENT) -> Tensor:
    """side² evenly spaced points of the square, as a (side², 2) batch."""
    axis = torch.linspace(-extent, extent, side)
    return torch.cartesian_prod(axis, axis)


@torch.no_grad()
def draw_regions(axis: Axes, model: nn.Module) -> None:
    """Tint the square with the model's probabilities, and draw its decision boundary."""
    points = lattice(200)
    p = model(points).softmax(1).view(200, 200, -1).transpose(0, 1)
    colours = torch.tensor(ListedColormap(CLASS_COLOURS)(range(p.shape[2]))).float()[:, :3]
    span = -EXTENT, EXTENT, -EXTENT, EXTENT
    axis.imshow((p @ colours).clamp(0, 1), extent=span, origin="lower", alpha=0.25)
    for lead in (p - p.topk(2).values.mean(2, keepdim=True)).unbind(2):
        axis.contour(lead, [0], extent=span, colors=GREY, linewidths=0.8)
    axis.set(xlabel="$x_1$", ylabel="$x_2$", xlim=span[:2], ylim=span[2:], aspect="equal")


def fisher_ellipses(model: nn.Module, x: Tensor, y: Tensor, at: Tensor, s: Spectrum) -> Figure:
    """The data, and beside it an ellipse at each point whose axes are √λ u, to one scale."""
    figure, (left, right) = plt.subplots(1, 2, figsize=(WIDTH, 4), sharey=True)
    for axis, title in (left, "A classifier of three classes"), (right, "Its Fisher matrices"):
        draw_regions(axis, model)
        axis.set_title(title)
    left.scatter(*x.T, c=[CLASS_COLOURS[label] for label in y], s=8)
    lengths = s.values.sqrt() / s.values.max().sqrt() * 1.3 * torch.pdist(at).min()
    angles = torch.atan2(s.vectors[:, 0, 1], s.vectors[:, 0, 0]) * 180 / math.pi
    long, short = lengths.numpy().T
    ellipses = EllipseCollection(
        long,
        short,
        angles.numpy(),
        units="xy",
        offsets=at.numpy(),
        offset_transform=right.transData,
    )
    ellipses.set(facecolor="white", edgecolor=BLACK, linewidth=0.8)
    right.add_collection(ellipses)
    right.set_ylabel("")
    return figure


def attack_steps(model: nn.Module, x: Tensor, eps: float, ends: Mapping[str, Tensor]) -> Figure:
    """A point with its L∞ box and its L2 ball, and an arrow to where each attack takes it."""
    figure, axis = plt.subplots(figsize=(5.6, 4))
    draw_regions(axis, model)
    centre = tuple(x.flatten().tolist())
    corner = centre[0] - eps, centre[1] - eps
    axis.add_patch(plt.Rectangle(corner, 2 * eps, 2 * eps, fill=False, color=COLOURS["FGSM"]))
    axis.add_patch(plt.Circle(centre, eps, fill=False, color=COLOURS["OSSA"]))
    for name, end in ends.items():
        step = (end - x).flatten().tolist()
        axis.quiver(*centre, *step, color=COLOURS[name], angles="xy", scale_units="xy", scale=1)
        axis.plot([], [], color=COLOURS[name], label=name)
    axis.scatter(*centre, color=BLACK, zorder=3, label="$x$")
    figure.legend(loc="outside right center")
    return figure
