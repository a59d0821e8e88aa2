"""An encoder: a network that guesses an image's latent in one pass, to start projection from.

It minimises the projection's own loss through the frozen generator, plus a penalty on the squared
distance from the mean latent. Without the penalty it finds latents far outside anything the
generator was trained on.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo import distributed
from advgeo.checks import check_amount, check_count
from advgeo.device import device_of
from advgeo.manifold.augment import shift_and_mirror
from advgeo.manifold.generator import SMALLEST_SIZE, Generator
from advgeo.manifold.images import Sampler, check_images
from advgeo.manifold.objective import Objective
from advgeo.manifold.replay import Replayed
from advgeo.manifold.rounds import RoundReport, check_finite, run_rounds
from advgeo.randomness import seeded
from advgeo.training.checkpoint import Checkpoint, fingerprint


@dataclass(frozen=True)
class EncoderRecipe:
    """`rounds` of `steps` Adam updates. `widths` runs from 4 px upwards, as the generator's do."""

    widths: tuple[int, ...]
    rounds: int
    steps: int
    batch_size: int
    learning_rate: float = 0.002
    latent_penalty: float = 0.003  # per σ² of mean squared distance

    def __post_init__(self) -> None:
        for name in "rounds", "steps", "batch_size":
            check_count(name, getattr(self, name))
        for name in "learning_rate", "latent_penalty":
            check_amount(name, getattr(self, name))

    def rate_at(self, step: int) -> float:
        """A linear rise over the first twentieth of the steps, then a linear fall."""
        done = (step + 0.5) / (self.rounds * self.steps)
        return self.learning_rate * min(20 * done, (1 - done) / 0.95)


class Encoder(nn.Module):
    """Images in [0, 1] to latents of `generator`. It starts out returning the mean latent."""

    latent_mean: Tensor
    latent_std: Tensor

    def __init__(self, generator: Generator, widths: Sequence[int]) -> None:
        super().__init__()
        architecture = generator.architecture
        if len(widths) != len(architecture.widths):
            raise ValueError(
                f"The encoder needs a width for each of the generator's {len(architecture.widths)} "
                f"sizes, but got {tuple(widths)}."
            )
        self.latent_shape = architecture.latent_shape
        self.body = _convolution(3, widths[-1])
        for level in reversed(range(len(widths) - 1)):
            self.body.extend(_convolution(widths[level + 1], widths[level], stride=2))
            self.body.extend(_convolution(widths[level], widths[level]))
        self.head = nn.Linear(widths[0] * SMALLEST_SIZE**2, math.prod(self.latent_shape))
        nn.init.zeros_(self.head.weight)
        nn.init.zeros_(self.head.bias)
        self.register_buffer("latent_mean", generator.latent_mean.clone())
        self.register_buffer("latent_std", generator.latent_std.clone())

    def forward(self, images: Tensor) -> Tensor:
        offsets = self.head(self.body(2 * images - 1).flatten(1)).unflatten(1, self.latent_shape)
        return self.latent_mean + self.latent_std * offsets


def train_encoder(
    images: Tensor,
    generator: Generator,
    objective: Objective,
    recipe: EncoderRecipe,
    *,
    seed: int = 0,
    checkpoint: Path | str | None = None,
    progress: bool = True,
) -> tuple[Encoder, list[RoundReport]]:
    """A frozen encoder on the generator's device, and a report of each round."""
    check_images(images, generator.architecture.image_size)
    device = device_of(generator)
    with seeded(seed):
        encoder = Encoder(generator, recipe.widths).to(device)
    objective.to(device)
    weights = list(encoder.parameters())
    optimizer = torch.optim.Adam(weights, betas=(0.9, 0.99), fused=True, capturable=True)
    rate = torch.zeros((), device=device)  # a tensor, so that a replayed step sees it change
    sample = Sampler(images, recipe.batch_size, device)

    encode = distributed.averaged(encoder, encoder)

    @Replayed
    def step(targets: Tensor) -> Tensor:
        targets = shift_and_mirror(targets)
        latents = encode(targets)
        loss = objective.towards(targets)(generator(latents)).mean()
        penalty = recipe.latent_penalty * generator.squared_distance(latents).mean()
        optimizer.zero_grad()
        (loss + penalty).backward(inputs=weights)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
        return loss.detach()

    def train_round(number: int) -> RoundReport:
        total = torch.zeros((), device=device)
        for count in range(number * recipe.steps, (number + 1) * recipe.steps):
            rate.fill_(recipe.rate_at(count))
            total += step(sample())
        mean = float(distributed.total(total)) / (recipe.steps * distributed.size())
        return check_finite({"loss": mean}, number)

    run = f"{recipe}, seed {seed}, inputs {fingerprint(images, generator, objective)}"
    reports = run_rounds(
        train_round,
        recipe.rounds,
        Checkpoint(checkpoint, run, {"encoder": encoder, "optimizer": optimizer}),
        seed=seed,
        device=device,
        label="encoder" if progress else None,
    )
    distributed.align_buffers(encoder)
    optimizer.zero_grad()
    return encoder.requires_grad_(False).eval(), reports


def _convolution(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU(),
    )
