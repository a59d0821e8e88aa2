"""The tangent space of a generator's manifold: the images that small latent steps can add."""

import warnings

import torch
from torch import Tensor, nn

from advgeo.borrowing import borrowed
from advgeo.device import full_precision, widened
from advgeo.manifold.images import batch_size_for

SMALLEST_GAIN = 1e-5  # of the largest singular value; float32 cannot tell less from none


def jacobian(generator: nn.Module, latent: Tensor) -> Tensor:
    """J at one latent, as (pixels, latent entries): a forward-mode pass for each column."""
    with borrowed(generator), torch.no_grad(), full_precision(), warnings.catch_warnings():
        # PyTorch's forward mode calls its own deprecated compiler.
        warnings.filterwarnings("ignore", "`torch.jit.script`", FutureWarning)
        side = generator(latent[None]).shape[-1]
        steps = torch.eye(latent.numel()).to(latent).unflatten(1, latent.shape)
        columns = [
            torch.func.jvp(generator, (latent.expand_as(part).contiguous(),), (part,))[1]
            for part in steps.split(batch_size_for(side, latent.device))
        ]
    return torch.cat(columns).flatten(1).T


def tangent_shares(generator: nn.Module, latent: Tensor, directions: Tensor) -> tuple[Tensor, int]:
    """How much of each direction's squared length lies in the tangent space at `latent`, and that
    space's dimension. A random direction's share is the dimension over the number of pixels."""
    columns = widened(jacobian(generator, latent))
    values, vectors = torch.linalg.eigh(columns.T @ columns)
    kept = values > SMALLEST_GAIN**2 * values[-1]
    flat = directions.flatten(1).to(columns)
    inside = ((flat @ columns @ vectors[:, kept]).square() / values[kept]).sum(1)
    return inside / flat.square().sum(1), int(kept.sum())
