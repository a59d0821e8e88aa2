"""The DMAT paper, run on a user's own images."""

from advgeo.harden.results import Hardened
from advgeo.harden.run import harden

__all__ = ["Hardened", "harden"]
