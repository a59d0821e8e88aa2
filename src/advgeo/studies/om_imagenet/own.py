"""A user's own generator, in the place of the book's StyleGAN."""

import copy
from dataclasses import dataclass, field

from torch import Tensor

from advgeo.data.mixed10 import Split
from advgeo.device import default_device
from advgeo.manifold.base import Manifold
from advgeo.studies.om_imagenet.sources import Dataset, natural_images
from advgeo.studies.store import Store


@dataclass(frozen=True)
class OwnGenerator:
    dataset: Dataset
    checksum: str  # of its layers and weights
    perceptual: str
    manifold: Manifold = field(compare=False)
    seed: int = 0

    def __str__(self) -> str:
        return "given generator"

    @property
    def image_size(self) -> int:
        return self.manifold.image_size

    def load(self, store: Store) -> Manifold:
        return copy.deepcopy(self.manifold).to(default_device())

    def natural(self, split: Split) -> tuple[Tensor, Tensor]:
        return natural_images(self.dataset, split, self.image_size)
