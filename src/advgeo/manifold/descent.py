"""Two ways to minimise each image's own loss over its latent: the authors' and a faster one.

Both work on a batch of independent problems, given a function from latents to their gradients.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from advgeo.checks import check_count, check_number
from advgeo.manifold.space import LatentSpace

MOST_DESCENT_STEPS = 10_000  # `CurvatureDescent` keeps a latent for each
Gradient = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class NoisyAdam:
    """The optimiser of Lin et al.'s code, which is StyleGAN2's: Adam, at fading random offsets."""

    steps: int = 1000
    learning_rate: float = 0.1  # in raw latent units
    noise: float = 0.05  # as a share of the root of the variance summed over a style's entries

    def __post_init__(self) -> None:
        check_count("steps", self.steps, least=0, most=MOST_DESCENT_STEPS)
        for name in "learning_rate", "noise":
            check_number(name, getattr(self, name))

    def rate_at(self, done: float) -> float:
        """The learning rate when a share `done` of the steps is taken."""
        fall = (1 - math.cos(math.pi * min(1, (1 - done) / 0.25))) / 2
        return self.learning_rate * min(1, done / 0.05) * fall

    def __call__(self, gradient: Gradient, start: Tensor, space: LatentSpace) -> Tensor:
        latents = start.clone()
        optimizer = torch.optim.Adam([latents])
        spread = self.noise * space.sigma * math.sqrt(start.shape[-1])
        for step in range(self.steps):
            done = step / self.steps
            offsets = spread * max(0, 1 - done / 0.75) ** 2 * torch.randn_like(latents)
            latents.grad = gradient(latents + offsets)
            optimizer.param_groups[0]["lr"] = self.rate_at(done)
            optimizer.step()
        return latents.detach()


@dataclass(frozen=True)
class CurvatureDescent:
    """Momentum steps of unit length in a metric that each image learns as it goes.

    It works in coordinates that whiten the generator's average Jacobian (`LatentSpace.whitening`).
    A change y of the unit gradient between two steps points where that image's loss is sharply
    curved, so the metric M = I + `stiffening` Σ y yᵀ shortens later steps along y. Unlike BFGS it
    needs no line search and no smoothness: M stays positive whatever the kinks of L1 and ReLU do.
    """

    steps: int
    step_size: float = 0.17  # of the first steps, per entry and in σ
    momentum: float = 0.85
    damping: float = 0.1  # of the whitening, as a share of its mean eigenvalue
    stiffening: float = 3
    latent_penalty: float = 0.001  # added to the loss for each σ² of mean squared distance
    lookahead: float = 1.0  # the gradient is taken this many steps ahead, as Nesterov's is

    def __post_init__(self) -> None:
        check_count("steps", self.steps, least=0, most=MOST_DESCENT_STEPS)
        for name in "step_size", "stiffening", "latent_penalty", "lookahead":
            check_number(name, getattr(self, name))
        if not (0 <= self.momentum < 1 and self.damping > 0):
            raise ValueError(f"momentum must lie in [0, 1) and damping be positive, in {self}.")

    def rate_at(self, done: float) -> float:
        """The step's length in σ: a short rise, and a linear fall over the last four fifths."""
        return self.step_size * min(1, done / 0.03, (1 - done) / 0.8)

    def __call__(self, gradient: Gradient, start: Tensor, space: LatentSpace) -> Tensor:
        whiten = space.whitening(self.damping)
        pull = 2 * self.latent_penalty / (space.sigma**2 * space.mean.numel())
        latents, move = start.clone(), torch.zeros_like(start)
        velocity = previous = torch.zeros_like(start).flatten(1)
        metric = _GrowingMetric(velocity, self.steps)
        for step in range(self.steps):
            done = (step + 0.5) / self.steps
            slope = gradient(latents + self.lookahead * move) + pull * (latents - space.mean)
            direction = F.normalize(whiten(slope.flatten(1)), dim=1)
            if step > 0:
                metric.add(math.sqrt(self.stiffening) * (direction - previous))
            velocity, previous = velocity.lerp(direction, 1 - self.momentum), direction
            unit_step = whiten(metric.steepest(velocity)).view_as(latents)
            move = -self.rate_at(done) * space.sigma * unit_step
            latents += move
        return latents


class _GrowingMetric:
    """M = I + Σ y yᵀ for each row of a batch, kept as M⁻¹ = I - Σ a aᵀ by Sherman and Morrison."""

    def __init__(self, like: Tensor, capacity: int) -> None:
        self.terms = like.new_zeros(len(like), capacity, like.shape[1])
        self.count = 0

    def solve(self, vectors: Tensor) -> Tensor:
        terms = self.terms[:, : self.count]
        return vectors - (vectors[:, None] @ terms.mT @ terms)[:, 0]

    def add(self, vectors: Tensor) -> None:
        solved = self.solve(vectors)
        self.terms[:, self.count] = solved / (1 + (vectors * solved).sum(1, keepdim=True)).sqrt()
        self.count += 1

    def steepest(self, slopes: Tensor) -> Tensor:
        """Of all steps of length 1 in M, the one that climbs each slope furthest."""
        solved = self.solve(slopes)
        return solved / (slopes * solved).sum(1, keepdim=True).clamp(min=1e-12).sqrt()
