"""Every study, for the commands that run, publish and verify them."""

from collections.abc import Callable
from typing import Protocol

from advgeo.studies.dmat.study import DmatStudy
from advgeo.studies.fisher_paper.study import FisherStudy
from advgeo.studies.om_imagenet.study import OmImagenetStudy
from advgeo.studies.profile import Profile
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store


class Study(Protocol):
    def stages(self) -> list[Stage]:
        """Everything that the study's chapters read, with what that builds on."""

    def published_weights(self) -> list[Stage]:
        """The stages whose weights go into `results/` too."""


STUDIES: dict[str, Callable[[Profile, Store], Study]] = {
    "mnist": lambda profile, store: FisherStudy(profile.mnist, store),
    "om_imagenet": lambda profile, store: OmImagenetStudy(profile.om_imagenet, store),
    "dmat": lambda profile, store: DmatStudy(
        profile.dmat, OmImagenetStudy(profile.om_imagenet, store)
    ),
}
