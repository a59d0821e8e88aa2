"""StyleGAN's generator G = g ∘ h (Karras et al. 2019; DMAT supplement, section A.2).

The mapping network h takes z ~ N(0, I) to a style w. The synthesis network g takes one style for
each of its layers, a point of W+, to an image. The range of g is the manifold.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.manifold.base import Manifold
from advgeo.manifold.layers import Conv, Dense, UpConv, activate

MAPPING_RATE = 0.01
SMALLEST_SIZE, LARGEST_SIZE = 4, 1024


@dataclass(frozen=True)
class Architecture:
    """The sizes of a StyleGAN.

    `widths` holds the channels at 4, 8, 16, ... pixels, so its length sets the image size.
    The paper's network is `Architecture((512, 512, 512, 512, 256, 128, 64), 512, 8)`.
    """

    widths: tuple[int, ...]
    style_size: int
    mapping_layers: int

    def __post_init__(self) -> None:
        if len(self.widths) < 2 or min(*self.widths, self.style_size, self.mapping_layers) < 1:
            raise ValueError(f"A StyleGAN needs two or more widths and positive sizes, got {self}.")
        if self.image_size > LARGEST_SIZE:
            raise ValueError(
                f"{len(self.widths)} widths draw {self.image_size} px, and the limit is "
                f"{LARGEST_SIZE}: each one doubles the side."
            )

    @property
    def image_size(self) -> int:
        return SMALLEST_SIZE << (len(self.widths) - 1)

    @property
    def latent_shape(self) -> tuple[int, int]:
        """The shape of a point of W+: (layers, style size)."""
        return 2 * len(self.widths), self.style_size


class StyleLayer(nn.Module):
    """A convolution, then noise, bias, leaky ReLU and adaptive instance normalisation (AdaIN)."""

    noise: Tensor

    def __init__(self, convolution: nn.Module, channels: int, size: int, style_size: int) -> None:
        super().__init__()
        self.convolution = convolution
        self.register_buffer("noise", torch.randn(1, 1, size, size))
        self.noise_strength = nn.Parameter(torch.zeros(channels, 1, 1))
        self.bias = nn.Parameter(torch.zeros(channels, 1, 1))
        self.affine = Dense(style_size, 2 * channels, gain=1.0)

    def forward(self, features: Tensor, style: Tensor, fresh_noise: bool) -> Tensor:
        features = self.convolution(features)
        noise = torch.randn_like(features[:, :1]) if fresh_noise else self.noise
        features = activate(features + torch.addcmul(self.bias, self.noise_strength, noise))
        scale, shift = self.affine(style).chunk(2, dim=1)
        # With every channel of every image as a group of its own, group normalisation is AdaIN
        # in a single pass over memory.
        maps = features.reshape(1, scale.numel(), -1)
        styled = F.group_norm(maps, scale.numel(), (1 + scale).flatten(), shift.flatten())
        return styled.view(features.shape)


class Generator(Manifold):
    """The function g: latents (batch, layers, style size) to images (batch, 3, size, size).

    Calling it uses one stored set of noise maps and clamps to [0, 1], in train and eval mode
    alike. `latent_mean` and `latent_std`, both (style size,), describe mapped latents h(z);
    `freeze` measures them.
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, self.image_size = architecture, architecture.image_size
        widths, style_size = architecture.widths, architecture.style_size
        self.mapping = nn.ModuleList(
            Dense(style_size, style_size, rate=MAPPING_RATE)
            for _ in range(architecture.mapping_layers)
        )
        self.constant = nn.Parameter(torch.ones(1, widths[0], SMALLEST_SIZE, SMALLEST_SIZE))
        openers = [nn.Identity(), *(UpConv(before, after) for before, after in pairwise(widths))]
        self.layers = nn.ModuleList(
            StyleLayer(convolution, width, SMALLEST_SIZE << level, style_size)
            for level, (opener, width) in enumerate(zip(openers, widths, strict=True))
            for convolution in (opener, Conv(width, width, bias=False))
        )
        self.to_rgb = Conv(widths[-1], 3, size=1, gain=1.0)
        self.register_buffer("latent_mean", torch.zeros(style_size))
        self.register_buffer("latent_std", torch.ones(style_size))

    def forward(self, latents: Tensor) -> Tensor:
        return (0.5 * self.synthesise(latents) + 0.5).clamp(0, 1)

    def synthesise(self, latents: Tensor, fresh_noise: bool = False) -> Tensor:
        """The raw output that the discriminator sees: about [-1, 1], unclamped."""
        layers, style_size = self.architecture.latent_shape
        if latents.shape[1:] != (layers, style_size):
            raise ValueError(
                f"Expected latents of shape (batch, {layers}, {style_size}), "
                f"got {tuple(latents.shape)}."
            )
        features = self.constant.expand(len(latents), -1, -1, -1)
        styles = latents.to(self.constant.dtype).unbind(1)
        for layer, style in zip(self.layers, styles, strict=True):
            features = layer(features, style, fresh_noise)
        return self.to_rgb(features)

    def map(self, z: Tensor) -> Tensor:
        """h(z), repeated for every layer: (batch, style size) to (batch, layers, style size)."""
        style = F.rms_norm(z, z.shape[1:], eps=1e-8)
        for layer in self.mapping:
            style = activate(layer(style))
        return style[:, None].expand(-1, len(self.layers), -1)

    @torch.no_grad()
    def sample_latents(self, count: int, seed: int = 0) -> Tensor:
        """Mapped latents. The same seed draws the same z on every device."""
        rng = torch.Generator().manual_seed(seed)
        z = torch.randn(count, self.architecture.style_size, generator=rng)
        return self.map(z.to(self.constant)).contiguous()

    def freeze(self) -> "Generator":
        """Fix the weights, and measure the mean and deviation of 10,000 mapped latents."""
        self.latent_std, self.latent_mean = torch.std_mean(self.sample_latents(10_000)[:, 0], dim=0)
        return self.requires_grad_(False).eval()


def mix_styles(coarse: Tensor, fine: Tensor, crossover: int | Tensor) -> Tensor:
    """Take the layers before `crossover` (one number, or one a sample) from `coarse`."""
    layers = torch.arange(coarse.shape[-2], device=coarse.device)
    early = layers < torch.as_tensor(crossover, device=coarse.device)[..., None]
    return torch.where(early[..., None], coarse, fine)
