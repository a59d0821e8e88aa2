"""What the studies need of a generator beyond its images, and a wrapper that adds it to any."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from advgeo.borrowing import dtype_of
from advgeo.checks import check_drawn
from advgeo.manifold.images import in_batches
from advgeo.randomness import seeded

MOST_LATENT_ENTRIES = 2**14  # 10,000 typical latents then take 655 MB


class Manifold(nn.Module):
    """A function from latents to square RGB images in [0, 1], and the spread of its latents."""

    image_size: int
    latent_mean: Tensor
    latent_std: Tensor

    def sample_latents(self, count: int, seed: int = 0) -> Tensor:
        """Latents like those that it was trained on."""
        raise NotImplementedError

    def render(self, latents: Tensor) -> Tensor:
        """The images of any number of latents, on the CPU and without gradients."""
        return in_batches(self, latents, image_size=self.image_size, device=self.latent_mean.device)

    @property
    def sigma(self) -> float:
        """σ, the root-mean-square deviation of one entry of a sampled latent."""
        return float(self.latent_std.square().mean().sqrt())

    def squared_distance(self, latents: Tensor) -> Tensor:
        """Each latent's mean squared distance from the mean, in σ². Sampled ones average 1."""
        squares = (latents - self.latent_mean).square().flatten(1)
        return squares.mean(1) / self.latent_std.square().mean()


class Adopted(Manifold):
    """Someone else's generator, checked. It is put in eval mode on the CPU.

    Its latents are standard normal, of `latent_shape`, unless it has a method
    `sample_latents(count)`.
    """

    def __init__(self, generator: nn.Module, latent_shape: Sequence[int] | None = None) -> None:
        super().__init__()
        self.generator = generator.cpu().eval()
        typical = _typical_latents(generator, latent_shape)
        self.register_buffer("typical", typical, persistent=False)
        self.register_buffer("latent_mean", typical.mean(0))
        self.register_buffer("latent_std", typical.std(0))
        self.image_size = self._checked_size(typical[:16])

    def forward(self, latents: Tensor) -> Tensor:
        return self.generator(latents.to(dtype_of(self.generator) or torch.float32)).float()

    def sample_latents(self, count: int, seed: int = 0) -> Tensor:
        typical = self.get_buffer("typical")
        return typical.roll(-seed * count, 0)[:count]

    @torch.enable_grad()
    def _checked_size(self, latents: Tensor) -> int:
        try:
            images = self(latents.clone().requires_grad_())
        except (RuntimeError, TypeError, AttributeError) as error:
            raise ValueError(
                f"The generator gives no images for a batch of latents of shape "
                f"{tuple(latents.shape[1:])} each: {error}"
            ) from None
        if images.ndim != 4 or images.shape[1] != 3 or images.shape[2] != images.shape[3]:
            raise ValueError(
                "The generator must draw square RGB images, of shape (batch, 3, size, size), not "
                f"{tuple(images.shape)}. Repeat a grey one's channel with expand(-1, 3, -1, -1)."
            )
        check_drawn(images.detach(), (0.0, 1.0))
        # Projection leaves the typical latents, and there an unclamped output leaves the range.
        check_drawn(self(4 * latents - 3 * self.latent_mean).detach(), (0.0, 1.0))
        if not torch.allclose(images, self(latents), atol=1e-4):
            raise ValueError("The generator draws one latent differently twice. Freeze its noise.")
        if not images.requires_grad:
            raise ValueError("The generator's images have no gradient: look for detach or no_grad.")
        return images.shape[-1]


def _typical_latents(generator: nn.Module, shape: Sequence[int] | None) -> Tensor:
    sample: Callable[[int], Tensor] | None = getattr(generator, "sample_latents", None)
    with seeded(0), torch.no_grad():
        if sample:
            return sample(10_000).float().cpu()
        if shape:
            if min(shape) < 1 or math.prod(shape) > MOST_LATENT_ENTRIES:
                raise ValueError(
                    f"A latent needs from 1 to {MOST_LATENT_ENTRIES:,} entries, not the shape "
                    f"{tuple(shape)}."
                )
            return torch.randn(10_000, *shape)
    raise ValueError(
        "Give the shape of the generator's standard normal latents, as in --latent-shape 128, or "
        "give it a method sample_latents(count)."
    )
