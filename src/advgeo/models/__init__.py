"""The papers' networks and layers."""

from advgeo.models.classifier import Classifier, Normalize
from advgeo.models.ensemble import Ensemble
from advgeo.models.lenet import LeNet5
from advgeo.models.mobilenet import cifar_mobilenet
from advgeo.models.opp import OPP, haar_orthogonal
from advgeo.models.pullback import PullBack
from advgeo.models.resnet import SmallResNet

__all__ = [
    "OPP",
    "Classifier",
    "Ensemble",
    "LeNet5",
    "Normalize",
    "PullBack",
    "SmallResNet",
    "cifar_mobilenet",
    "haar_orthogonal",
]
