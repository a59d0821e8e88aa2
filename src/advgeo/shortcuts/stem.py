"""A faster input gradient for a network's first convolution, on a CPU.

Vector units work on 16 channels at once, so a gradient with 1 or 3 channels wastes most of them.
Computing a whole block of pixels as separate channels fills them.
"""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

BLOCK = 4


def is_thin(conv: nn.Conv2d) -> bool:
    size, stride, padding = conv.kernel_size, conv.stride, conv.padding
    square = not isinstance(padding, str) and all(a == b for a, b in (size, stride, padding))
    ordinary = conv.groups == 1 and conv.dilation == (1, 1) and conv.padding_mode == "zeros"
    if not (square and ordinary and conv.weight.device.type == "cpu"):
        return False
    return conv.in_channels <= 4 and stride[0] <= 2 < size[0] and int(padding[0]) < size[0]


class ThinConv(nn.Module):
    """`conv`, with frozen weights and the same results."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        size, stride = conv.kernel_size[0], conv.stride[0]
        reach = size - 1 - int(conv.padding[0])
        # The transposed convolution, once for each place in the block; a stride skips its taps.
        flipped, spare = conv.weight.flip(2, 3).transpose(0, 1), BLOCK - 1
        windows = F.pad(flipped, [spare] * 4).unfold(2, size + spare, 1).unfold(3, size + spare, 1)
        taps = slice(reach % stride, None, stride)
        kernels = windows.flip(2, 3).movedim(1, 3).flatten(0, 2)[..., taps, taps]
        self._kernels = kernels.contiguous(memory_format=torch.channels_last)
        self._stride, self._padding = BLOCK // stride, reach // stride

    def forward(self, x: Tensor) -> Tensor:
        return _WithGradient.apply(x, self)

    def input_gradient(self, gradient: Tensor, height: int, width: int) -> Tensor:
        stride = self._stride
        blocks = [math.ceil(side / BLOCK) for side in (height, width)]
        # Padding is symmetric, so reaching the last block may add blocks before the first.
        reached = [
            (side + 2 * self._padding - self._kernels.shape[2]) // stride + 1
            for side in gradient.shape[2:]
        ]
        extra = max(0, *(need - have for need, have in zip(blocks, reached, strict=True)))
        pulled = F.conv2d(gradient, self._kernels, None, stride, self._padding + extra * stride)
        pulled = pulled[..., extra : extra + blocks[0], extra : extra + blocks[1]]
        pixels = pulled.unflatten(1, (-1, BLOCK, BLOCK)).permute(0, 1, 4, 2, 5, 3)
        return pixels.flatten(4).flatten(2, 3)[..., :height, :width]


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: ThinConv) -> Tensor:
        context.layer, context.size = layer, x.shape[2:]
        return layer.conv(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.input_gradient(gradient, *context.size), None
