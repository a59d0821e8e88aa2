"""The frames of a slider over an attack's budget."""

from collections.abc import Mapping, Sequence

import torch
from matplotlib.figure import Figure
from torch import Tensor

from advgeo.plots.images import image_grid


def _frame(
    x: Tensor, attacked: Tensor, logits: Tensor, y: Tensor, names: Sequence[str], reach: float
) -> Figure:
    """Images, their change on a scale that ends at ± `reach`, and what the model makes of them."""
    sure, read = logits.softmax(1).max(1)
    notes = [
        f"{'✗ ' * (label != truth)}{names[label]}\n{p:.0%}"
        for label, truth, p in zip(read.tolist(), y.tolist(), sure.tolist(), strict=True)
    ]
    change = 0.5 + (attacked - x) / (2 * reach)
    rows = {"image": x, "change": change, "attacked": attacked}
    return image_grid(rows, notes={"attacked": notes}, width=6.5)


@torch.no_grad()
def sweep_frames(
    x: Tensor,
    y: Tensor,
    attacked: Mapping[str, Tensor],
    model: torch.nn.Module,
    names: Sequence[str],
) -> dict[str, Figure]:
    """A frame for each budget, with the changes of all on one scale."""
    changes = torch.cat([images - x for images in attacked.values()]).abs().flatten(1)
    reach = float(changes.quantile(0.99, dim=1).max())
    return {
        budget: _frame(x, images, model(images), y, names, reach or 1)
        for budget, images in attacked.items()
    }
