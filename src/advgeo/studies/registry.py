"""Every study, for the commands that run, publish and verify them."""

from collections.abc import Callable, Sequence
from typing import Protocol

from advgeo.studies.bridge.study import BridgeStudy
from advgeo.studies.dmat.study import DmatStudy
from advgeo.studies.fisher_paper.cifar import CifarStudy
from advgeo.studies.fisher_paper.probes import ProbeStudy
from advgeo.studies.fisher_paper.study import FisherStudy
from advgeo.studies.om_imagenet.study import OmImagenetStudy
from advgeo.studies.profile import Profile, load_profile
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store


class Study(Protocol):
    def stages(self) -> list[Stage]:
        """Everything that the study's chapters read, with what that builds on."""

    def published_weights(self) -> list[Stage]:
        """The stages whose weights go into `results/` too."""


def om_imagenet_study(profile: Profile, store: Store) -> OmImagenetStudy:
    return OmImagenetStudy(profile.om_imagenet, store)


def dmat_study(profile: Profile, store: Store) -> DmatStudy:
    return DmatStudy(profile.dmat, om_imagenet_study(profile, store))


def bridge_study(profile: Profile, store: Store) -> BridgeStudy:
    probes = ProbeStudy(profile.probes, store)
    return BridgeStudy(profile.bridge, dmat_study(profile, store), probes)


STUDIES: dict[str, Callable[[Profile, Store], Study]] = {
    "mnist": lambda profile, store: FisherStudy(profile.mnist, store),
    "probes": lambda profile, store: ProbeStudy(profile.probes, store),
    "cifar10": lambda profile, store: CifarStudy(profile.cifar10, store),
    "om_imagenet": om_imagenet_study,
    "dmat": dmat_study,
    "bridge": bridge_study,
}


def chosen_studies(profile: str, names: Sequence[str] | None, store: Store) -> dict[str, Study]:
    """The named studies of a profile, or else those that its book reads."""
    settings = load_profile(profile)
    return {name: STUDIES[name](settings, store) for name in names or settings.studies}
