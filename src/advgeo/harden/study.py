"""The two studies of the manifold paper, pointed at a user's images, generator and network."""

from dataclasses import dataclass, replace

from torch import nn

from advgeo.data.own import OwnImages
from advgeo.manifold.base import Adopted
from advgeo.studies.dmat.models import OwnNetwork
from advgeo.studies.dmat.study import DmatStudy
from advgeo.studies.om_imagenet.networks import StyleGan
from advgeo.studies.om_imagenet.own import OwnGenerator
from advgeo.studies.om_imagenet.projector import Projector
from advgeo.studies.om_imagenet.study import OmImagenetStudy
from advgeo.studies.profile import Profile
from advgeo.studies.store import Store
from advgeo.training.checkpoint import fingerprint
from advgeo.training.identity import checksum_of

FEWEST_UPDATES = 40  # in an epoch
SMALLEST_BATCH = 16


@dataclass(frozen=True)
class OwnManifold(OmImagenetStudy):
    """A given generator has no encoder, so its projections start from the mean latent."""

    images: OwnImages
    given: OwnGenerator | None

    @property
    def stylegan(self) -> StyleGan:
        return replace(super().stylegan, dataset=self.images, targets=None)

    @property
    def projector(self) -> Projector:
        ours = super().projector
        return replace(ours, generator=self.given, encoder=None) if self.given else ours


def own_study(
    images: OwnImages,
    generator: Adopted | None,
    network: nn.Module | None,
    profile: Profile,
    store: Store,
) -> DmatStudy:
    """The profile's settings, but one seed, and batches small enough to learn from few images."""
    perceptual, recipe = profile.om_imagenet.perceptual, profile.dmat.recipe
    given = None
    if generator is not None:
        checksum = checksum_of(generator.generator) + fingerprint(str(generator.latent_mean.shape))
        given = OwnGenerator(images, checksum, perceptual, generator)
    fitting = max(SMALLEST_BATCH, len(images.files["train"]) // FEWEST_UPDATES)
    if fitting < recipe.batch_size:
        share = fitting / recipe.batch_size
        rate = recipe.learning_rate * (share if recipe.optimizer == "sgd" else share**0.5)
        recipe = replace(recipe, batch_size=fitting, learning_rate=rate)
    return DmatStudy(
        replace(profile.dmat, recipe=recipe, seeds=1),
        OwnManifold(profile.om_imagenet, store, images, given),
        network=None if network is None else OwnNetwork(checksum_of(network), network),
    )
