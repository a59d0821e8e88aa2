"""From a picture to what a network expects."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import torch
from PIL import Image
from pydantic import BaseModel, Field
from torch import Tensor, nn

from advgeo.amounts import Count, Numbers
from advgeo.audit.classes import Classes
from advgeo.data.images import central_square
from advgeo.models import Classifier

LARGEST_SIDE = 2048

Prepare = Callable[[Image.Image], Tensor]


@dataclass(frozen=True)
class Target:
    """`network` takes images in [0, 1], which `prepare` makes as floats or as bytes."""

    network: nn.Module
    prepare: Prepare
    preprocessing: str  # in words
    classes: Classes | None


class Preprocessing(BaseModel):
    """What a user says that their own network expects."""

    size: Annotated[Count, Field(le=LARGEST_SIDE)] | None = None
    grey: bool = False
    mean: Numbers | None = None
    std: Numbers | None = None
    transform: Prepare | None = None

    @property
    def checked_transform(self) -> Prepare | None:
        return partial(_checked, self.transform) if self.transform else None

    def around(self, network: nn.Module, classes: Classes | None) -> Target:
        if (self.size is None) == (self.transform is None):
            raise ValueError(
                "Give the size of the images that the model takes, as in --size 224, with --mean "
                "and --std if it expects them normalised. In Python, give size or else transform."
            )
        words = "the given transform"
        if self.size is not None:
            words = f"the central square at {self.size} px{', in grey' * self.grey}"
        square = partial(central_square, size=self.size or 0, grey=self.grey)
        prepare = self.checked_transform or square
        if self.mean is None and self.std is None:
            return Target(network, prepare, f"{words}; values in [0, 1]", classes)
        if not (self.mean and self.std and min(self.std) > 0):
            raise ValueError("Give both mean and std, the second above zero.")
        if max(self.mean) > 1:
            raise ValueError("mean and std are for pixel values in [0, 1]. Divide yours by 255.")
        if {len(self.mean), len(self.std)} - {1, 1 if self.grey else 3}:
            raise ValueError("mean and std take one number, or one for each channel.")
        return normalised(network, prepare, words, self.mean, self.std, classes)


def _checked(transform: Prepare, picture: Image.Image) -> Tensor:
    image = transform(picture)
    if not isinstance(image, Tensor) or image.ndim != 3:
        raise ValueError("transform must return a (channels, height, width) tensor: add ToTensor.")
    if image.dtype != torch.uint8 and not -1e-5 <= image.min() <= image.max() <= 1 + 1e-5:
        raise ValueError("transform must stay in [0, 1]: give its Normalize as mean and std.")
    return image


def normalised(
    network: nn.Module,
    prepare: Prepare,
    words: str,
    mean: Sequence[float],
    std: Sequence[float],
    classes: Classes | None,
) -> Target:
    centre, spread = (", ".join(f"{value:g}" for value in values) for values in (mean, std))
    words = f"{words}; normalised inside the model by mean {centre} and deviation {spread}"
    return Target(Classifier(network, mean, std), prepare, words, classes)
