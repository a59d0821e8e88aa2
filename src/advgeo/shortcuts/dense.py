"""A convolution that covers its whole input, as LeNet's last one does, is a matrix product."""

from torch import Tensor, nn
from torch.nn import functional as F


def is_unpadded(conv: nn.Conv2d) -> bool:
    ordinary = conv.groups == 1 and conv.dilation == (1, 1)
    return ordinary and conv.padding == (0, 0) and conv.kernel_size != (1, 1)


class DenseConv(nn.Module):
    """An unpadded `conv`, several times faster on inputs of its kernel's size."""

    def __init__(self, conv: nn.Conv2d) -> None:
        super().__init__()
        self.conv = conv
        self._matrix = _rows(conv.weight)

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[2:] != self.conv.kernel_size:
            return self.conv(x)
        return F.linear(_rows(x), self._matrix, self.conv.bias)[..., None, None]


def _rows(maps: Tensor) -> Tensor:
    return maps.movedim(1, 3).flatten(1)  # a view, if the maps are channels-last
