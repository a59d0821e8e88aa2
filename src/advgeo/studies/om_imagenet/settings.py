"""The part of a profile that sizes OM-ImageNet."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from advgeo.amounts import Amount, Count, Seeds, Steps
from advgeo.manifold.descent import CurvatureDescent
from advgeo.manifold.encoder import EncoderRecipe
from advgeo.manifold.gan import GanRecipe
from advgeo.manifold.generator import Architecture
from advgeo.studies.om_imagenet.projector import TYPICAL_LATENTS
from advgeo.training import Recipe

Counts = Annotated[tuple[Count, ...], Field(min_length=1)]


@dataclass(frozen=True)
class OmImagenetSettings:
    dataset: Literal["mixed10", "tiny-mixed10", "bundled-mnist"]
    perceptual: Literal["lpips", "vgg", "random-features"]
    pixel_weight: Amount  # of the L1 term of Eq. 1
    architecture: Architecture
    gan: GanRecipe
    encoder: EncoderRecipe
    descent: CurvatureDescent
    baseline_steps: Steps  # of the authors' optimiser
    race_images: Count
    race_lengths: Counts  # in steps
    judge_widths: Counts  # of the classifiers that judge the projections
    judge_recipe: Recipe
    judge_seeds: Seeds
    targets: Literal["mixed10", "mixed10-squashed"] | None = None  # to project, if not `dataset`
    route: Literal["ours", "authors"] = "ours"  # the optimiser that makes the data set
    typical_latents: Count = TYPICAL_LATENTS  # that measure the generator's average Jacobian
    pca_components: Count | None = None  # as many as the latent has entries if left out
    pca_images: Count | None = None  # the whole training split if left out

    def __post_init__(self) -> None:
        if len(self.encoder.widths) != len(self.architecture.widths):
            raise ValueError("encoder.widths must be as long as architecture.widths")
