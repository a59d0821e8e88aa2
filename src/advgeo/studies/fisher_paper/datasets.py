"""The data sets that a profile can name for the Fisher paper's experiments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from torch import Tensor
from torch.nn import functional as F

from advgeo.data import MNIST_MEAN, MNIST_STD, bundled_mnist, cifar10, mnist
from advgeo.data.cifar import CIFAR10_MEAN, CIFAR10_STD
from advgeo.data.digits import Split
from advgeo.studies.rehearsal import SAMPLE

RGB_DIGIT_SIDE = 16
SAMPLE_IMAGES = 10  # in each split of a rehearsal


@dataclass(frozen=True)
class Dataset:
    note: str  # how it stands to the paper's
    load: Callable[[Split], tuple[Tensor, Tensor]]
    side: int = 28
    mean: tuple[float, ...] = (MNIST_MEAN,)
    std: tuple[float, ...] = (MNIST_STD,)


def _rgb_digits(split: Split) -> tuple[Tensor, Tensor]:
    x, y = (part[: 1500 if split == "train" else 100] for part in bundled_mnist(split))
    return F.interpolate(x, RGB_DIGIT_SIDE, mode="area").repeat(1, 3, 1, 1), y


def _sample(dataset: Dataset, split: Split) -> tuple[Tensor, Tensor]:
    x, y = dataset.load(split)
    return x[:SAMPLE_IMAGES], y[:SAMPLE_IMAGES]


DATASETS = {
    "mnist": Dataset(
        "all of MNIST (60,000 training and 10,000 test digits), as in the paper", mnist
    ),
    "bundled-mnist": Dataset(
        "4,000 training and 1,000 test digits, where the paper has all of MNIST", bundled_mnist
    ),
    "cifar10": Dataset(
        "all of CIFAR-10 (50,000 training and 10,000 test images), as in the paper",
        cifar10,
        32,
        CIFAR10_MEAN,
        CIFAR10_STD,
    ),
    "bundled-rgb": Dataset(
        "1,500 training and 100 test digits at 16 px, where the paper has CIFAR-10",
        _rgb_digits,
        RGB_DIGIT_SIDE,
        (MNIST_MEAN,) * 3,
        (MNIST_STD,) * 3,
    ),
}
DATASETS |= {
    name + SAMPLE: replace(
        data, note=f"{SAMPLE_IMAGES} images a split", load=partial(_sample, data)
    )
    for name, data in DATASETS.items()
}
