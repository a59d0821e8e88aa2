"""A small batch-norm residual network for 32 px images (He et al. 2016, section 4.2)."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn

from advgeo.checks import check_choice


def _conv_norm(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = _conv_norm(inputs, outputs, 3, stride)
        self.second = _conv_norm(outputs, outputs, 3)
        keeps_shape = inputs == outputs and stride == 1
        # Training a strided 1 x 1 convolution of under 16 channels corrupts memory on a CPU (oneDNN
        # issue 6035), so that one gets its pixels picked beforehand.
        early = stride if inputs < 16 else 1
        self.pick = nn.AvgPool2d(1, early) if early > 1 else nn.Identity()
        self.skip = (
            nn.Identity() if keeps_shape else _conv_norm(inputs, outputs, 1, stride // early)
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.second(self.first(x).relu_()) + self.skip(self.pick(x))).relu_()


class SmallResNet(nn.Sequential):
    """A stem, then a block at each of `widths`; each later width halves the image."""

    def __init__(
        self, classes: int = 10, widths: Sequence[int] = (16, 32, 64), channels: int = 3
    ) -> None:
        super().__init__(_conv_norm(channels, widths[0], 3), nn.ReLU(inplace=True))
        self.append(_Block(widths[0], widths[0], stride=1))
        self.extend([_Block(before, after, stride=2) for before, after in pairwise(widths)])
        self.extend([nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(widths[-1], classes)])


def named_resnet(architecture: str, classes: int, widths: Sequence[int]) -> nn.Module:
    """A "small-resnet" of `widths`, or torchvision's untrained "resnet50"."""
    check_choice("architecture", architecture, ("small-resnet", "resnet50"))
    if architecture == "small-resnet":
        return SmallResNet(classes, widths)
    from torchvision.models import resnet50  # slow to import

    return resnet50(num_classes=classes)
