"""LPIPS, the perceptual distance of Zhang et al. (2018, Eq. 1).

    d(x, x') = Σ_l mean over positions of Σ_c a_lc (f_lc(x) - f_lc(x'))²

f_l is the last activation of VGG-16's block l, scaled to unit length across its channels c, and the
weights a were fitted to people's judgements. Unlike the `lpips` package, this module lets a caller
compute a target's features once and compare many images with them.
"""

from collections.abc import Callable, Sequence
from importlib.metadata import distribution

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.device import mixed_precision
from advgeo.randomness import seeded

VGG16_REPOSITORY = "timm/vgg16.tv_in1k"
VGG16_BLOCKS = ((64, 64), (128, 128), (256, 256, 256), (512, 512, 512), (512, 512, 512))
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
SHORTEST = 1e-10  # a feature vector of zeros stays zero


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
        pairs = zip(self.activations(images), self.activations(others), strict=True)
        gaps = [(_unit(ours) - _unit(theirs)).square().mean(1) for ours, theirs in pairs]
        terms = [gap @ weights for gap, weights in zip(gaps, self.channel_weights, strict=True)]
        return torch.stack(terms).sum(0)

    def activations(self, images: Tensor) -> list[Tensor]:
        """The output of each block, as (batch, positions, channels)."""
        x = ((images - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        outputs = []
        for layer in list(self.layers)[:-1]:
            if isinstance(layer, nn.MaxPool2d):
                outputs.append(x)
            x = layer(x)
        return [output.permute(0, 2, 3, 1).flatten(1, 2) for output in (*outputs, x)]

    def towards(self, targets: Tensor) -> Callable[[Tensor], Tensor]:
        """The distance from `targets` as an optimiser wants it: their features are computed once,
        and the network runs in bfloat16 where the hardware has it."""

        def blocks(images: Tensor) -> list[Tensor]:
            with mixed_precision(images.device):
                return [block.to(images.dtype) for block in self.activations(images)]

        terms = list(map(_distance_from, blocks(targets), self.channel_weights))
        return lambda images: torch.stack(
            [term(block) for term, block in zip(terms, blocks(images), strict=True)]
        ).sum(0)

    def embed(self, images: Tensor) -> Tensor:
        """The last block but one (VGG-16's relu4_3), averaged over positions."""
        return self.activations(images)[-2].mean(1)


def lpips() -> PerceptualDistance:
    """LPIPS 0.1 on VGG-16. The first call downloads VGG-16 (553 MB) to the Hugging Face cache."""
    distance = _vgg16()
    fitted_path = str(distribution("lpips").locate_file("lpips/weights/v0.1/vgg.pth"))
    # `weights_only` refuses its old format. It is part of an installed package, like any module.
    fitted = torch.load(fitted_path, map_location="cpu", weights_only=False)
    for block, weights in enumerate(distance.channel_weights):
        weights.copy_(fitted[f"lin{block}.model.1.weight"].flatten())
    return distance


def unweighted_vgg() -> PerceptualDistance:
    """What Lin et al.'s code has for LPIPS: every channel counts fully, and VGG's normalisation,
    which is meant for [0, 1], is applied to images in [-1, 1]."""
    distance = _vgg16()
    for weights in distance.channel_weights:
        weights.fill_(1)
    distance.mean, distance.std = (1 + distance.mean) / 2, distance.std / 2
    return distance


def random_features() -> PerceptualDistance:
    """A stand-in for LPIPS that needs no download: a small VGG with fixed random weights."""
    with seeded(0):
        return PerceptualDistance(((8,), (16,), (32,)))


def _vgg16() -> PerceptualDistance:
    from huggingface_hub import hf_hub_download  # slow to import

    with seeded(0):
        distance = PerceptualDistance(VGG16_BLOCKS)
    with safe_open(hf_hub_download(VGG16_REPOSITORY, "model.safetensors"), "pt") as vgg:
        names = distance.layers.state_dict()
        distance.layers.load_state_dict({key: vgg.get_tensor(f"features.{key}") for key in names})
    return distance


def _unit(block: Tensor) -> Tensor:
    return F.normalize(block, dim=2, eps=SHORTEST)


def _distance_from(target: Tensor, weights: Tensor) -> Callable[[Tensor], Tensor]:
    """One block's term with its square multiplied out, which halves the passes over memory."""
    target = _unit(target)
    weighted, constant = weights * target, target.square() @ weights
    sums = torch.stack([weights, torch.ones_like(weights)], 1)

    def distance(block: Tensor) -> Tensor:
        energy, squared_length = ((block * block) @ sums).unbind(2)
        shrink = squared_length.clamp(min=SHORTEST**2).rsqrt()
        overlap = torch.linalg.vecdot(block, weighted)
        return (shrink * (shrink * energy - 2 * overlap) + constant).mean(1)

    return distance
