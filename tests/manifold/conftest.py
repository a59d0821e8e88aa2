import pytest

from advgeo.device import full_precision
from advgeo.manifold.generator import Architecture, Generator
from advgeo.manifold.objective import Objective
from advgeo.manifold.perceptual import random_features


@pytest.fixture
def architecture():
    return Architecture(widths=(16, 8), style_size=8, mapping_layers=2)


@pytest.fixture
def generator(architecture, device):
    """An 8 px generator whose noise maps matter, as they do after training."""
    generator = Generator(architecture)
    for layer in generator.layers:
        layer.noise_strength.data.normal_(std=0.3)
    generator.to_rgb.weight.data *= 0.4
    return generator.to(device).freeze()


@pytest.fixture
def objective(device):
    return Objective(random_features()).to(device)


@pytest.fixture(autouse=True)
def _full_precision_convolutions():
    with full_precision():
        yield
