"""The DMAT paper, run on a user's own images."""

from advgeo.harden.run import Hardened, harden

__all__ = ["Hardened", "harden"]
