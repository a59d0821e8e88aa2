import pytest
import torch
from scipy.ndimage import convolve1d
from torch.nn import functional as F

from advgeo.manifold.layers import Blur, Conv, Dense, DownConv, UpConv


def blurred(x):
    for axis in 2, 3:
        x = convolve1d(x.detach().numpy(), [0.25, 0.5, 0.25], axis, mode="constant")
        x = torch.from_numpy(x)
    return x


def test_the_fused_upward_convolution_equals_its_three_steps():
    layer, x = UpConv(3, 5), torch.randn(2, 3, 4, 4)
    doubled = F.interpolate(x, scale_factor=2, mode="nearest")
    expected = blurred(F.conv2d(doubled, layer.weight * (2 / 27) ** 0.5, padding=1))
    torch.testing.assert_close(layer(x), expected)


def test_the_fused_downward_convolution_equals_its_three_steps():
    layer, x = DownConv(3, 5), torch.randn(2, 3, 8, 8)
    layer.bias.data.normal_()
    convolved = F.conv2d(blurred(x), layer.weight * (2 / 27) ** 0.5, layer.bias, padding=1)
    torch.testing.assert_close(layer(x), F.avg_pool2d(convolved, 2))


def test_the_blur_has_true_first_and_second_derivatives():
    blur, x = Blur(2).double(), torch.randn(1, 2, 3, 3, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(blur, x, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(lambda x: blur(x) ** 2, x)


@pytest.mark.parametrize("rate", [1.0, 0.01])
def test_a_dense_layer_doubles_the_variance_whatever_its_rate(rate):
    assert Dense(400, 400, rate=rate)(torch.randn(50, 400)).detach().var() == pytest.approx(2, 0.05)


@pytest.mark.parametrize("channels", [16, 256])
def test_a_convolution_doubles_the_variance_whatever_its_width(channels):
    inner = Conv(channels, 64)(torch.randn(4, channels, 8, 8))[..., 1:-1, 1:-1]
    assert inner.detach().var() == pytest.approx(2, 0.1)
