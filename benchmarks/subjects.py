"""The models and images that the races use. Only the ResNet-18 is downloaded."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from advgeo.attacks import PGD
from advgeo.data import MNIST_MEAN, MNIST_STD, bundled_mnist
from advgeo.device import default_device
from advgeo.models import Classifier, LeNet5, SmallResNet
from advgeo.randomness import seeded
from advgeo.training import AT, Recipe, train


class Case(NamedTuple):
    name: str
    model: nn.Module
    x: Tensor
    y: Tensor
    eps: float  # L∞
    sizes: tuple[int, int]  # a small and a large batch


def _case(name, model, x, y, eps, sizes):
    # Frozen weights spare the peers their gradients.
    model = model.to(default_device()).eval().requires_grad_(False)
    return Case(name, model, x.to(default_device()), y.to(default_device()), eps, sizes)


def _lenet(loss, epochs):
    with seeded(0):
        model = Classifier(LeNet5(), MNIST_MEAN, MNIST_STD)
    recipe = Recipe(epochs, 50, 2e-3, optimizer="adam")
    train(model, bundled_mnist("train"), recipe, loss, progress=False)
    return model


@functools.cache
def lenet():
    return _case("LeNet-5", _lenet(None, 4), *bundled_mnist("test"), 0.2, (64, 1000))


@functools.cache
def robust_lenet():
    model = _lenet(AT(PGD(0.2, steps=5)), 6)
    return _case("robust LeNet-5", model, *bundled_mnist("test"), 0.225, (64, 1000))


def enlarged_digits(split):
    x, y = bundled_mnist(split)
    return F.interpolate(x, 32, mode="bilinear").repeat(1, 3, 1, 1), y


@functools.cache
def small_resnet():
    """A CIFAR-size batch-norm network, trained on digits blown up to 3 × 32 × 32."""
    with seeded(0):
        model = Classifier(SmallResNet(widths=(32, 64, 128)))
    recipe = Recipe(2, 50, 2e-3, optimizer="adam")
    train(model, enlarged_digits("train"), recipe, progress=False)
    return _case("ResNet-8, 32 px", model, *enlarged_digits("test"), 0.1, (32, 256))


@functools.cache
def resnet18():
    """timm's ImageNet model, on crops of scikit-image's photos that it labels itself."""
    import timm
    from skimage import data
    from torchvision.transforms.v2 import RandomResizedCrop

    body = timm.create_model("resnet18.a1_in1k", pretrained=True)
    model = Classifier(body, body.pretrained_cfg["mean"], body.pretrained_cfg["std"]).eval()
    photos = [data.chelsea(), data.coffee(), data.astronaut(), data.rocket()]
    crop = RandomResizedCrop(224, scale=(0.4, 1))
    with seeded(0), torch.no_grad():
        x = torch.stack([crop(torch.tensor(photo).permute(2, 0, 1)) for photo in photos * 4]) / 255
        return _case("ResNet-18, 224 px", model, x, model(x).argmax(1), 4 / 255, (4, 16))
