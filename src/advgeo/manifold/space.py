"""What an optimiser needs to know about a generator's latents: their centre, scale and shape."""

from collections.abc import Callable
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.borrowing import borrowed
from advgeo.device import device_of
from advgeo.manifold.images import batch_size_for


class LatentSpace:
    """The latents of any generator, described by a few thousand `typical` ones.

    For a StyleGAN these are `generator.sample_latents(count)`.
    """

    def __init__(self, generator: nn.Module, typical: Tensor) -> None:
        if len(typical) < 2:
            raise ValueError(f"A spread needs at least two typical latents, not {len(typical)}.")
        self.generator = generator
        self.typical = typical.to(device_of(generator, typical.device))
        self.mean = self.typical.mean(0)
        self.sigma = float(self.typical.var(0).mean().sqrt())
        with borrowed(generator), torch.no_grad():
            self.image_size = generator(self.typical[:1]).shape[-1]

    @cached_property
    def sensitivity(self) -> tuple[Tensor, Tensor]:
        """The eigenvalues, at a mean of 1, and the eigenvectors (rows) of the average JᵀJ.

        J is the generator's Jacobian. For a random image r, E[Jᵀr rᵀJ] = JᵀJ, so each typical
        latent costs one backward pass.
        """
        rng, pulled_back = torch.Generator().manual_seed(0), []
        for latents in self.typical.split(batch_size_for(self.image_size, self.mean.device)):
            with borrowed(self.generator):
                images = self.generator(leaves := latents.clone().requires_grad_())
                probes = torch.randn(images.shape, generator=rng).to(images)
                pulled_back += torch.autograd.grad(images, leaves, probes)
        rows = F.normalize(torch.cat(pulled_back).flatten(1), dim=1).cpu()
        _, singular_values, vectors = torch.linalg.svd(rows, full_matrices=False)
        values = singular_values.square() * (rows.shape[1] / len(rows))
        return values.to(self.mean), vectors.to(self.mean)

    def whitening(self, damping: float) -> Callable[[Tensor], Tensor]:
        """Multiplication of flat latents by (JᵀJ + damping I)^-½, up to a constant.

        With that constant, a step of length 1 in a random direction moves each entry of the latent
        by about 1.
        """
        values, vectors = self.sensitivity
        size, unprobed = vectors.shape[1], vectors.shape[1] - len(vectors)
        gains, most = (values + damping).rsqrt(), damping**-0.5
        scale = size / (gains.square().sum() + unprobed * most**2).sqrt()
        return lambda flat: scale * (most * flat + (flat @ vectors.T * (gains - most)) @ vectors)
