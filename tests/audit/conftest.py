import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

LEVELS = {"dark": [100, 120, 126, 140], "light": [129, 135, 200]}


@pytest.fixture
def photos(tmp_path):
    """Plain grey images. One of the dark ones is in fact light."""
    for name, levels in LEVELS.items():
        (tmp_path / "photos" / name).mkdir(parents=True)
        for level in levels:
            pixels = np.full((8, 8), level, np.uint8)
            Image.fromarray(pixels).save(tmp_path / "photos" / name / f"{level}.png")
    return tmp_path / "photos"


@pytest.fixture
def brightness():
    """Output 0 is "light". An image of level v lies |v - 127.5| / 255 from the boundary in L∞."""
    linear = nn.Linear(3 * 8 * 8, 2)
    linear.weight.data = torch.tensor([[1.0], [-1.0]]).expand(2, 192) / 192
    linear.bias.data = torch.tensor([-0.5, 0.5])
    return nn.Sequential(nn.Flatten(), linear)
