import torch
from torch.nn import functional as F

from advgeo.models import SmallResNet


def test_a_narrow_skip_is_the_strided_convolution_and_trains_at_256_px():
    model = SmallResNet(widths=(8, 16)).to(memory_format=torch.channels_last)
    block, x = model[3], torch.randn(2, 8, 7, 7)
    expected = F.conv2d(x, block.skip[0].weight, stride=2)
    torch.testing.assert_close(block.skip[0](block.pick(x)), expected)
    model(torch.rand(8, 3, 256, 256)).sum().backward()  # a strided one crashes the process
    assert block.skip[0].weight.grad.isfinite().all()
