"""LPIPS, the perceptual distance of Zhang et al. (2018, Eq. 1).

    d(x, x') = Σ_l mean over positions of Σ_c a_lc (f_lc(x) - f_lc(x'))²

f_l is the last activation of VGG-16's block l, scaled to unit length across its channels c, and the
weights a were fitted to people's judgements. Unlike the `lpips` package, this module lets a caller
compute a target's features once and compare many images with them.
"""

from collections.abc import Sequence
from importlib.metadata import distribution

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.randomness import seeded

VGG16_REPOSITORY = "timm/vgg16.tv_in1k"
VGG16_BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class PerceptualDistance(nn.Module):
    """The distance above on a VGG with the given blocks of widths, for images in [0, 1].

    As built, the network is random and the channels count equally. `lpips` gives the real thing.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, blocks: Sequence[Sequence[int]]) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        channels = 3
        for block in blocks:
            for width in block:
                convolution = nn.Conv2d(channels, width, 3, padding=1)
                nn.init.kaiming_normal_(convolution.weight)
                self.layers.extend([convolution, nn.ReLU(inplace=True)])
                channels = width
            self.layers.append(nn.MaxPool2d(2))
        self.channel_weights = nn.ParameterList(
            torch.full((block[-1],), 1 / len(blocks)) for block in blocks
        )
        self.register_buffer("mean", torch.tensor(IMAGENET_MEAN).view(3, 1, 1))
        self.register_buffer("std", torch.tensor(IMAGENET_STD).view(3, 1, 1))
        self.requires_grad_(False).to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor, others: Tensor) -> Tensor:
        return self.compare(self.features(images), self.features(others))

    def activations(self, images: Tensor) -> list[Tensor]:
        """The output of each block, as (batch, positions, channels)."""
        x = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        outputs = []
        for layer in list(self.layers)[:-1]:
            if isinstance(layer, nn.MaxPool2d):
                outputs.append(x)
            x = layer(x)
        return [output.permute(0, 2, 3, 1).flatten(1, 2) for output in (*outputs, x)]

    def features(self, images: Tensor) -> list[Tensor]:
        """The activations at unit length, in the precision of `images` even under autocast."""
        return [
            F.normalize(block.to(images.dtype), dim=2, eps=1e-10)
            for block in self.activations(images)
        ]

    def compare(self, features: Sequence[Tensor], others: Sequence[Tensor]) -> Tensor:
        """One distance for each pair of images."""
        terms = [
            (F.mse_loss(ours, theirs, reduction="none").mean(1) * weights).sum(1)
            for ours, theirs, weights in zip(features, others, self.channel_weights, strict=True)
        ]
        return torch.stack(terms).sum(0)

    def embed(self, images: Tensor) -> Tensor:
        """The last block but one (VGG-16's relu4_3), averaged over positions."""
        return self.activations(images)[-2].mean(1)


def lpips() -> PerceptualDistance:
    """LPIPS 0.1 on VGG-16. The first call downloads VGG-16 (553 MB) to the Hugging Face cache."""
    from huggingface_hub import hf_hub_download  # slow to import

    with seeded(0):
        distance = PerceptualDistance(VGG16_BLOCKS)
    with safe_open(hf_hub_download(VGG16_REPOSITORY, "model.safetensors"), "pt") as vgg:
        names = distance.layers.state_dict()
        distance.layers.load_state_dict({key: vgg.get_tensor(f"features.{key}") for key in names})
    fitted_path = str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"))
    fitted = torch.load(fitted_path, map_location="cpu", weights_only=True)
    for block, weights in enumerate(distance.channel_weights):
        weights.copy_(fitted[f"lin{block}.model.1.weight"].flatten())
    return distance


def random_features() -> PerceptualDistance:
    """A stand-in for LPIPS that needs no download: a small VGG with fixed random weights."""
    with seeded(0):
        return PerceptualDistance(((8,), (16,), (32,)))
