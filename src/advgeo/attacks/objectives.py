"""What attacks maximise: one number a sample, from the attacked logits and the scene."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from advgeo.attacks.scene import Scene

Objective = Callable[[Tensor, Scene], Tensor]


def log_odds(logits: Tensor, scene: Scene) -> Tensor:
    """log((1 - p_y) / p_y), which stands for cross-entropy.

    Cross-entropy is the softplus of this, so the two rank points alike and their gradients point
    the same way. But its gradient rounds to zero once the model is confident, and this one's
    does not.
    """
    y = scene.y[:, None]
    return logits.scatter(1, y, -torch.inf).logsumexp(1) - logits.gather(1, y)[:, 0]


def divergence(logits: Tensor, scene: Scene) -> Tensor:
    """KL(p(x) ‖ p(x + δ)), which TRADES maximises."""
    return kl_divergence(scene.logits, logits)


def kl_divergence(reference: Tensor, logits: Tensor) -> Tensor:
    """KL between two sets of logits, in log space so that it is finite when they saturate."""
    log_p, log_q = reference.log_softmax(1), logits.log_softmax(1)
    return F.kl_div(log_q, log_p, reduction="none", log_target=True).sum(1)


def targeted_dlr(rank: int) -> Objective:
    """Croce and Hein's targeted difference-of-logits ratio, towards the rank-th likeliest rival.

    Its denominator needs four classes; with fewer, this is the plain difference.
    """

    def objective(logits: Tensor, scene: Scene) -> Tensor:
        y = scene.y[:, None]
        target = scene.logits.scatter(1, y, -torch.inf).topk(rank + 1).indices[:, -1:]
        lead = (logits.gather(1, target) - logits.gather(1, y))[:, 0]
        if logits.shape[1] < 4:
            return lead
        first, _, third, fourth = logits.topk(4).values.unbind(1)
        return lead / (first - (third + fourth) / 2 + 1e-12)

    return objective


OBJECTIVES: dict[str, Objective] = {"ce": log_odds, "kl": divergence}
