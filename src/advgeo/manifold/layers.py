"""The layers that StyleGAN's two networks share (Karras et al. 2019, appendix C).

All use the equalised learning rate: weights are stored as N(0, 1) and multiplied by
gain / √fan_in at use, so that one Adam step changes every layer by the same fraction.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LEAK = 0.2
RELU_GAIN = math.sqrt(2)


def activate(features: Tensor) -> Tensor:
    """Leaky ReLU, in place."""
    return F.leaky_relu(features, LEAK, inplace=True)


class Dense(nn.Module):
    """A linear layer that learns `rate` times as fast as the others."""

    def __init__(
        self, inputs: int, outputs: int, gain: float = RELU_GAIN, rate: float = 1.0
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) / rate)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.rate = rate
        self.scale = rate * gain / math.sqrt(inputs)

    def forward(self, x: Tensor) -> Tensor:
        return torch.addmm(self.bias, x, self.weight.T, beta=self.rate, alpha=self.scale)


class Conv(nn.Module):
    """A convolution that keeps the size."""

    def __init__(
        self, inputs: int, outputs: int, size: int = 3, gain: float = RELU_GAIN, bias: bool = True
    ) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs, size, size))
        self.bias = nn.Parameter(torch.zeros(outputs)) if bias else None
        self.scale = gain / math.sqrt(inputs * size * size)

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, self.weight * self.scale, self.bias, padding=self.weight.shape[-1] // 2)


class UpConv(Conv):
    """Nearest-neighbour doubling, a 3 x 3 convolution and a blur.

    The first two are one transposed 4 x 4 convolution, which has 4/9 of their multiplications.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)
        self.blur = Blur(outputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = _sum_of_shifts(self.weight * self.scale).flip(2, 3).transpose(0, 1)
        return self.blur(F.conv_transpose2d(x, kernel, stride=2, padding=1))


class DownConv(Conv):
    """A blur, a 3 x 3 convolution and 2 x 2 average pooling, the last two as one convolution."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs)
        self.blur = Blur(inputs)

    def forward(self, x: Tensor) -> Tensor:
        kernel = _sum_of_shifts(self.weight * (self.scale / 4))
        return F.conv2d(self.blur(x), kernel, self.bias, stride=2, padding=1)


class Blur(nn.Module):
    """The binomial filter [1, 2, 1] / 4 along both axes, with zeros beyond the border."""

    kernel: Tensor

    def __init__(self, channels: int) -> None:
        super().__init__()
        taps = torch.tensor([0.25, 0.5, 0.25])
        self.register_buffer("kernel", taps.outer(taps).repeat(channels, 1, 1, 1), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return _SymmetricFilter.apply(x, self.kernel)


class _SymmetricFilter(torch.autograd.Function):
    """A symmetric filter is its own adjoint.

    Saying so keeps R1's second derivative out of PyTorch's rule for grouped convolutions,
    which loops over the channels.
    """

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Tensor, kernel: Tensor) -> Tensor:
        return F.conv2d(x, kernel, padding=1, groups=len(kernel))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
        ctx.kernel = inputs[1]

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _SymmetricFilter.apply(gradient, ctx.kernel.to(gradient.dtype)), None

    @staticmethod
    def jvp(ctx: Any, tangent: Tensor, _: Tensor) -> Tensor:
        return _SymmetricFilter.apply(tangent, ctx.kernel)


def _sum_of_shifts(kernel: Tensor) -> Tensor:
    """Convolve each 3 x 3 kernel with a 2 x 2 box of ones, which gives a 4 x 4 one."""
    return F.avg_pool2d(kernel, 2, stride=1, padding=1, divisor_override=1)
