"""Projection onto the manifold: for each image, the latent of Eq. 1 of the DMAT supplement."""

import math
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from advgeo import distributed
from advgeo.borrowing import borrowed
from advgeo.checks import check_drawn
from advgeo.data.images import as_floats
from advgeo.data.streaming import Images
from advgeo.manifold.descent import CurvatureDescent, NoisyAdam
from advgeo.manifold.images import batch_size_for, check_images, in_batches
from advgeo.manifold.objective import Objective
from advgeo.manifold.rounds import RoundReport, run_rounds
from advgeo.manifold.space import LatentSpace
from advgeo.training.checkpoint import Checkpoint, fingerprint

MOST_SAVES = 100  # each one rewrites all the latents found so far


def project(
    images: Tensor,
    space: LatentSpace,
    objective: Objective,
    descent: CurvatureDescent | NoisyAdam,
    *,
    encoder: nn.Module | None = None,
    seed: int = 0,
    checkpoint: Path | str | None = None,
    progress: bool = True,
) -> Tensor:
    """A latent for each image, on the CPU, found from the encoder's guess or else from the mean.

    The work runs on the generator's device. With a `checkpoint` file, a killed run resumes.
    """
    check_images(images, space.image_size)
    device = space.mean.device
    objective.to(device)
    batch_size = batch_size_for(space.image_size, device)
    shares = images.split(batch_size * math.ceil(len(images) / batch_size / MOST_SAVES))

    def project_batch(batch: Tensor) -> Tensor:
        targets = as_floats(batch.to(device)).detach()
        with torch.no_grad():
            start = (
                encoder(targets) if encoder else space.mean.expand(len(batch), *space.mean.shape)
            )
        gradient = _gradient_of(objective.towards(targets), space.generator)
        latents = descent(gradient, start.contiguous(), space)
        if not latents.isfinite().all():
            raise FloatingPointError(
                f"A latent became NaN or infinite. Shorten the steps of {descent}."
            )
        return latents.cpu()

    def project_share(number: int) -> RoundReport:
        share, own = shares[number], distributed.own_rows(len(shares[number]))
        parts = [share[start : min(start + batch_size, own.stop)] for start in own[::batch_size]]
        return {"latents": distributed.joined([project_batch(part) for part in parts])}

    inputs = fingerprint(images, space.generator, objective, encoder or nn.Identity())
    run = f"{descent}, seed {seed}, {len(shares[0])} images a round, inputs {inputs}"
    with borrowed(space.generator, encoder or nn.Identity()):
        check_drawn(space.generator(space.typical[:batch_size]).detach(), (0.0, 1.0))
        reports = run_rounds(
            project_share,
            len(shares),
            Checkpoint(checkpoint, run, {}),
            seed=seed,
            device=device,
            label="projection" if progress else None,
        )
    return torch.cat([report["latents"] for report in reports])


def errors(projections: Images, originals: Tensor, objective: Objective) -> dict[str, Tensor]:
    """Each image's `loss`, its `perceptual` part and its `psnr` in decibels, in full precision."""

    def measure(images: Tensor, targets: Tensor) -> Tensor:
        perceptual = objective.perceptual(images, targets)
        psnr = -10 * (images - targets).square().flatten(1).mean(1).log10()
        return torch.stack(
            [perceptual + objective.pixel_term(images, targets), perceptual, psnr], 1
        )

    size, device = originals.shape[-1], objective.pixel_weight.device
    columns = in_batches(measure, projections, originals, image_size=size, device=device)
    return dict(zip(("loss", "perceptual", "psnr"), columns.T, strict=True))


def _gradient_of(
    loss: Callable[[Tensor], Tensor], generator: nn.Module
) -> Callable[[Tensor], Tensor]:
    def gradient(latents: Tensor) -> Tensor:
        leaves = latents.detach().requires_grad_()
        return torch.autograd.grad(loss(generator(leaves)).sum(), leaves)[0]

    return gradient
