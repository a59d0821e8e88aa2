"""One way to project images: a generator, a loss, an optimiser and a place to start from."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from advgeo.manifold.descent import CurvatureDescent, NoisyAdam
from advgeo.manifold.objective import Objective
from advgeo.manifold.projection import project
from advgeo.manifold.space import LatentSpace
from advgeo.studies.om_imagenet.networks import StyleGan, TrainedEncoder, objective_of
from advgeo.studies.om_imagenet.own import OwnGenerator
from advgeo.studies.store import Store

TYPICAL_LATENTS = 10_000


@dataclass(frozen=True)
class Projector:
    """Without an `encoder`, every image starts from the mean latent."""

    generator: StyleGan | OwnGenerator
    pixel_weight: float
    descent: CurvatureDescent | NoisyAdam
    encoder: TrainedEncoder | None = None
    typical_latents: int = TYPICAL_LATENTS

    def __str__(self) -> str:
        start = "its encoder" if self.encoder else "the mean"
        optimiser = ", by the authors' optimiser" if isinstance(self.descent, NoisyAdam) else ""
        return f"onto the {self.generator} from {start}{optimiser}"

    def objective(self) -> Objective:
        return objective_of(self.generator.perceptual, self.pixel_weight)

    def prepare(self, store: Store) -> Callable[..., Tensor]:
        """`project`, with its networks loaded. Pass it images, and any keyword to change."""
        generator = self.generator.load(store)
        return partial(
            project,
            space=LatentSpace(generator, generator.sample_latents(self.typical_latents)),
            objective=self.objective(),
            descent=self.descent,
            encoder=self.encoder.load(store) if self.encoder else None,
            seed=self.generator.seed,
        )
