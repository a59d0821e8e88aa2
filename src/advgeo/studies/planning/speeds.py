"""Seconds for one image, from a few timed steps of untrained networks on the default device."""

import functools
import time
from collections.abc import Callable

import torch
from torch import nn

from advgeo.attacks import PGD
from advgeo.device import default_device
from advgeo.manifold.discriminator import GROUP_SIZE
from advgeo.manifold.gan import Gan, GanRecipe
from advgeo.manifold.generator import Architecture, Generator
from advgeo.manifold.images import batch_size_for
from advgeo.manifold.perceptual import VGG16_BLOCKS, PerceptualDistance, random_features
from advgeo.training import Recipe, train

STEPS = 3


def training(model: nn.Module, shape: tuple[int, ...], recipe: Recipe) -> float:
    """An update's share for one image."""
    batch = min(recipe.batch_size, _batch(shape[-1]))
    x, y = torch.rand(STEPS * batch, *shape), torch.zeros(STEPS * batch, dtype=torch.long)
    still = Recipe(1, batch, 0, mixed_precision=recipe.mixed_precision)
    return _timed(lambda: train(model, (x, y), still, progress=False)) / len(x)


def attacking(model: nn.Module, shape: tuple[int, ...]) -> float:
    """One step of an attack."""
    x = torch.rand(_batch(shape[-1]), *shape, device=default_device())
    y, attack = torch.zeros(len(x), dtype=torch.long), PGD(0.1, steps=2 * STEPS)
    return _timed(lambda: attack(model.to(x.device), x, y)) / (len(x) * attack.steps)


@functools.cache
def drawing(architecture: Architecture) -> float:
    """The generator, there and back."""
    generator = Generator(architecture).freeze().to(default_device())
    return _there_and_back(generator, generator.sample_latents(_batch(architecture.image_size)))


@functools.cache
def comparing(perceptual: str, side: int) -> float:
    """The perceptual network, there and back."""
    small = perceptual == "random-features"
    network = random_features() if small else PerceptualDistance(VGG16_BLOCKS)
    x = torch.rand(_batch(side), 3, side, side, device=default_device())
    return _there_and_back(network.to(x.device).towards(x), x)


@functools.cache
def playing(architecture: Architecture, recipe: GanRecipe) -> float:
    """A step of both players of the GAN."""
    side, gan = architecture.image_size, Gan(architecture, recipe, default_device())
    batch = min(recipe.batch_size, max(GROUP_SIZE, _batch(side)))
    real = torch.rand(batch, 3, side, side, device=default_device())
    return _timed(lambda: gan.step(real, regularise=recipe.r1_interval == 1)) / batch


def _batch(side: int) -> int:
    return 2 * batch_size_for(side, default_device())


def _there_and_back(function: Callable, inputs: torch.Tensor) -> float:
    leaves = inputs.clone().requires_grad_()
    return _timed(lambda: torch.autograd.grad(function(leaves).sum(), leaves)) / len(inputs)


def _timed(work: Callable[[], object]) -> float:
    """The second of two runs: the first pays for allocations and for choosing kernels."""
    for _ in range(2):
        started = time.perf_counter()
        work()
        torch.get_device_module(default_device()).synchronize()
    return time.perf_counter() - started
