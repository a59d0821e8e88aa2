"""The papers' networks and layers."""

from advgeo.models.classifier import Classifier, Normalize
from advgeo.models.lenet import LeNet5
from advgeo.models.opp import OPP, haar_orthogonal
from advgeo.models.resnet import SmallResNet

__all__ = ["OPP", "Classifier", "LeNet5", "Normalize", "SmallResNet", "haar_orthogonal"]
