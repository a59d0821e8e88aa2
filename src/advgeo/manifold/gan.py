"""Training a StyleGAN at one resolution (Karras et al. 2019; DMAT supplement, section A.2).

    generator:      softplus(-D(fake))
    discriminator:  softplus(D(fake)) + softplus(-D(real)) + (γ / 2) ‖∇D(real)‖²

The last term is R1 (Mescheder et al. 2018). As in StyleGAN2 it is applied lazily: on every k-th
step only, at k times the weight.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim.swa_utils import get_ema_multi_avg_fn

from advgeo import distributed
from advgeo.checks import check_count, check_number
from advgeo.device import default_device
from advgeo.manifold.augment import augment, mirror
from advgeo.manifold.discriminator import GROUP_SIZE, Discriminator
from advgeo.manifold.generator import Architecture, Generator, mix_styles
from advgeo.manifold.images import Sampler, check_images, part_of_batch
from advgeo.manifold.replay import Replayed
from advgeo.manifold.rounds import RoundReport, check_finite, run_rounds
from advgeo.randomness import seeded
from advgeo.training.checkpoint import Checkpoint, fingerprint


@dataclass(frozen=True)
class GanRecipe:
    """`rounds` of `steps` updates; the run is saved and observed after each round."""

    rounds: int
    steps: int
    batch_size: int
    learning_rate: float
    r1_weight: float  # γ
    half_life: int  # of the generator's weight average, in images
    r1_interval: int = 16
    mixing: float = 0.9  # the share of generated images that mix two styles
    augment: bool = True

    def __post_init__(self) -> None:
        for name in "rounds", "steps", "batch_size", "r1_interval", "half_life":
            check_count(name, getattr(self, name))
        for name in "learning_rate", "r1_weight":
            check_number(name, getattr(self, name))
        check_number("mixing", self.mixing, most=1)
        if self.batch_size % GROUP_SIZE:
            raise ValueError(
                f"batch_size must be a multiple of {GROUP_SIZE}, not {self.batch_size}: the "
                "discriminator judges images in groups of that size."
            )

    @property
    def images(self) -> int:
        """How many real images the discriminator is shown."""
        return self.rounds * self.steps * self.batch_size


class Gan(nn.Module):
    """The two players, and the running average of the generator that is the result."""

    def __init__(self, architecture: Architecture, recipe: GanRecipe, device: torch.device) -> None:
        super().__init__()
        self.recipe = recipe
        self.generator = Generator(architecture).to(device)
        self.discriminator = Discriminator(architecture.widths).to(device)
        self.average = copy.deepcopy(self.generator).requires_grad_(False)
        adam = partial(
            torch.optim.Adam,
            lr=recipe.learning_rate,
            betas=(0.0, 0.99),
            fused=True,
            capturable=True,
        )
        self.generator_optimizer = adam(self.generator.parameters())
        self.discriminator_optimizer = adam(self.discriminator.parameters())
        self._fakes = distributed.averaged(self.generator, self._generated)
        self._judged = distributed.averaged(self.discriminator, self._discriminator_loss)

    def step(self, real: Tensor, regularise: bool) -> Tensor:
        """Update both players on images in [0, 1]. Returns D's mean logit on real and on fake."""
        view = augment if self.recipe.augment else nn.Identity()
        real = view(2 * mirror(real) - 1)
        # One generated batch serves both updates, which saves a pass through the generator.
        fake = view(self._fakes(real))

        loss, logits = self._judged(real, fake.detach(), regularise)
        _descend(self.discriminator_optimizer, loss)
        _descend(self.generator_optimizer, F.softplus(-self.discriminator(fake)).mean())

        shown = len(real) * distributed.size()
        update_average = get_ema_multi_avg_fn(0.5 ** (shown / self.recipe.half_life))
        update_average(list(self.average.parameters()), list(self.generator.parameters()), None)
        return logits.detach().mean(1)

    def _generated(self, like: Tensor) -> Tensor:
        return self.generator.synthesise(self._mixed_latents(like), fresh_noise=True)

    def _discriminator_loss(
        self, real: Tensor, fake: Tensor, regularise: bool
    ) -> tuple[Tensor, Tensor]:
        logits = self.discriminator(torch.cat([real, fake])).view(2, -1)
        loss = F.softplus(-logits[0]).mean() + F.softplus(logits[1]).mean()
        if regularise:
            weight = self.recipe.r1_weight * self.recipe.r1_interval
            loss = loss + weight * r1_penalty(self.discriminator, real)
        return loss, logits

    def _mixed_latents(self, like: Tensor) -> Tensor:
        count, device = len(like), like.device
        layers, style_size = self.generator.architecture.latent_shape
        styles = self.generator.map(torch.randn(2 * count, style_size, device=device))
        crossover = torch.randint(1, layers, (count,), device=device)
        unmixed = torch.rand(count, device=device) >= self.recipe.mixing
        coarse, fine = styles.chunk(2)
        return mix_styles(coarse, fine, crossover.masked_fill(unmixed, layers))


def r1_penalty(discriminator: nn.Module, real: Tensor) -> Tensor:
    """The mean of ‖∇D(real)‖² / 2."""
    real = real.detach().requires_grad_()
    (slope,) = torch.autograd.grad(discriminator(real).sum(), real, create_graph=True)
    return slope.square().sum() / (2 * len(real))


def train_gan(
    images: Tensor,
    architecture: Architecture,
    recipe: GanRecipe,
    *,
    observe: Callable[[Generator, int], RoundReport] | None = None,
    seed: int = 0,
    checkpoint: Path | str | None = None,
    device: torch.device | str | None = None,
    progress: bool = True,
) -> tuple[Generator, list[RoundReport]]:
    """The frozen average generator, and a report of each round.

    After each round `observe` gets the generator so far and the number of images shown, and what
    it returns joins the report. With a `checkpoint` file, a killed run resumes.
    """
    check_images(images, architecture.image_size)
    part_of_batch(recipe.batch_size, GROUP_SIZE)
    device = torch.device(device or default_device())
    with seeded(seed):
        gan = Gan(architecture, recipe, device)
    sample = Sampler(images, recipe.batch_size, device)
    plain_step, r1_step = (Replayed(partial(gan.step, regularise=r1)) for r1 in (False, True))

    def train_round(number: int) -> RoundReport:
        logits = torch.zeros(2, device=device)
        for count in range(number * recipe.steps, (number + 1) * recipe.steps):
            logits += (plain_step if count % recipe.r1_interval else r1_step)(sample())
        real, fake = (distributed.total(logits) / (recipe.steps * distributed.size())).tolist()
        shown = (number + 1) * recipe.steps * recipe.batch_size
        report = check_finite({"images": shown, "real_logit": real, "fake_logit": fake}, number)
        return report | (observe(gan.average.freeze(), shown) if observe else {})

    parts = {
        "networks": gan,
        "generator_optimizer": gan.generator_optimizer,
        "discriminator_optimizer": gan.discriminator_optimizer,
    }
    run = f"{architecture}, {recipe}, seed {seed}, images {fingerprint(images)}"
    reports = run_rounds(
        train_round,
        recipe.rounds,
        Checkpoint(checkpoint, run, parts),
        seed=seed,
        device=device,
        label="StyleGAN" if progress else None,
    )
    return gan.average.freeze(), reports


def _descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward(inputs=optimizer.param_groups[0]["params"])
    optimizer.step()
