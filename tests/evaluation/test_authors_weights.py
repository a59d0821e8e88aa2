"""Naddeo et al.'s released LeNets (naddeok96/FIM), attacked through the public names."""

import os
from pathlib import Path

import pytest
from safetensors.torch import load_file
from torch import nn

import advgeo
from advgeo.attacks import FGSM, OSSA, Relative
from advgeo.data import MNIST_MEAN, MNIST_STD, MissingDataError, data_folder, mnist
from advgeo.models import OPP, LeNet5

FOLDER = Path(os.environ.get("ADVGEO_AUTHORS_WEIGHTS") or data_folder() / "authors-lenets")
pytestmark = pytest.mark.skipif(
    not FOLDER.is_dir(),
    reason="the authors' weights are not here: set ADVGEO_AUTHORS_WEIGHTS to their folder",
)

# Fooling ratios in percent at ε = 0.3, from an independent implementation: FGSM, clipped, OSSA.
EXPECTED = {
    "undefended": (31.3, 13.9, 59.7),
    "opp": (35.9, 17.5, 52.8),
    "opp-unaugmented": (15.5, 7.4, 31.4),
    "near-identity": (18.8, 7.8, 46.1),
    "evs": (34.3, 14.8, 63.0),
}


def authors_model(name):
    weights, network = load_file(FOLDER / f"{name}.safetensors"), LeNet5()
    network.load_state_dict({key: value for key, value in weights.items() if "." in key})
    if "Q" not in weights:
        return network
    layer = OPP(28)
    layer.Q, layer.mean, layer.std = weights["Q"], weights["mean"].view(1), weights["std"].view(1)
    return nn.Sequential(layer, network)


@pytest.mark.parametrize("name", EXPECTED)
def test_transfer_fooling_ratios(device, name):
    try:
        x, y = mnist("test")
    except MissingDataError as error:
        pytest.skip(str(error))
    pixels = -MNIST_MEAN / MNIST_STD, (1 - MNIST_MEAN) / MNIST_STD
    attacks = {
        "FGSM": FGSM(Relative(0.3), bounds=None),
        "clipped": FGSM(Relative(0.3), bounds=pixels),
        "OSSA": OSSA(Relative(0.3), bounds=None),
    }
    target, source = (authors_model(model).to(device) for model in (name, "surrogate"))
    report = advgeo.evaluate(target, ((x - MNIST_MEAN) / MNIST_STD, y), attacks, source=source)
    found = (100 * report.to_frame()["fooling_ratio"]).tolist()
    assert found == pytest.approx(EXPECTED[name], abs=0.3)
