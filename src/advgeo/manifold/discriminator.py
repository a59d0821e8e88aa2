"""StyleGAN's discriminator (Karras et al. 2018, table 2, with the blur of Karras et al. 2019)."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from advgeo.device import mixed_precision
from advgeo.manifold.generator import SMALLEST_SIZE
from advgeo.manifold.layers import Conv, Dense, DownConv, activate

GROUP_SIZE = 4


class Discriminator(nn.Module):
    """Images in [-1, 1] to one logit each, high for real. `widths` runs from 4 px upwards.

    The convolutions run in bfloat16 where that is faster. The batch must be a multiple of four:
    see `append_group_deviation`.
    """

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.body = nn.ModuleList([Conv(3, widths[-1], size=1)])
        for before, after in pairwise(reversed(widths)):
            self.body.extend([Conv(before, before), DownConv(before, after)])
        self.last_convolution = Conv(widths[0] + 1, widths[0])
        self.dense = Dense(widths[0] * SMALLEST_SIZE**2, widths[0])
        self.score = Dense(widths[0], 1, gain=1.0)

    def forward(self, images: Tensor) -> Tensor:
        features = images.contiguous(memory_format=torch.channels_last)
        with mixed_precision(images.device):
            for layer in self.body:
                features = activate(layer(features))
            features = activate(self.last_convolution(append_group_deviation(features)))
        return self.score(activate(self.dense(features.flatten(1).to(images.dtype)))).squeeze(1)


def append_group_deviation(features: Tensor) -> Tensor:
    """Add a channel that holds the mean standard deviation over each four neighbouring images.

    It shows the discriminator a generator that has lost its variety. Because groups are
    neighbours, a real and a generated batch can share one pass without sharing a group.
    """
    groups = features.unflatten(0, (-1, GROUP_SIZE))
    variance = (groups - groups.mean(1, keepdim=True)).square().mean(1)  # `var` is slow on a CPU
    deviation = (variance + 1e-8).sqrt().mean((1, 2, 3))
    channel = deviation.view(-1, 1, 1, 1, 1).expand(-1, GROUP_SIZE, 1, *features.shape[2:])
    return torch.cat([features, channel.flatten(0, 1)], dim=1)
