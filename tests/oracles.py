"""Small models, and answers about them that owe nothing to the package."""

import torch
from torch import nn

from advgeo.models import SmallResNet


def dense_fisher(model, x):
    """Σ_i p_i g_i g_iᵀ for one sample, straight from the definition."""

    def log_p(sample):
        return model(sample[None])[0].log_softmax(0)

    g = torch.autograd.functional.jacobian(log_p, x).flatten(1)
    return g.T @ (log_p(x).exp().detach()[:, None] * g)


def mlp(inputs, classes, hidden=32):
    layers = nn.Flatten(), nn.Linear(inputs, hidden), nn.Tanh(), nn.Linear(hidden, classes)
    return nn.Sequential(*layers)


def linear(weight, bias):
    layer = nn.Linear(weight.shape[1], len(weight), dtype=weight.dtype)
    layer.load_state_dict({"weight": weight, "bias": bias})
    return nn.Sequential(nn.Flatten(), layer)


def halfspace(shape, samples=16, dtype=torch.float32):
    """A two-class linear model, its normal w, and mid-grey samples with their labels and margins.

    The distance to the boundary is margin / ‖w‖₁ in L∞ and margin / ‖w‖₂ in L2.
    """
    w = torch.randn(shape, dtype=dtype)
    x = 0.45 + 0.1 * torch.rand(samples, *shape, dtype=dtype)
    bias = -0.5 * w.sum()
    model = linear(torch.stack([0 * w, w]).flatten(1), torch.stack([0 * bias, bias]))
    scores = (x * w).flatten(1).sum(1) + bias
    return model, w, x, (scores > 0).long(), scores.abs()


def normed_network(classes=10, channels=3):
    """A batch-norm network whose statistics are not the initial ones."""
    model = SmallResNet(classes, widths=(16, 16), channels=channels)
    with torch.no_grad():
        for _ in range(20):
            model(torch.rand(8, channels, 8, 8))
    return model.eval()


def labelled(model, *shape):
    """Random images, labelled as the model reads them."""
    x = torch.rand(shape, device=next(model.parameters()).device)
    with torch.no_grad():
        return x, model(x).argmax(1)


class Wrapped(nn.Module):
    """A model with something done to its input or its output."""

    def __init__(self, model, before=None, after=None):
        super().__init__()
        self.model, self.before, self.after = model, before, after

    def forward(self, x):
        logits = self.model(self.before(x) if self.before else x)
        return self.after(logits) if self.after else logits
