"""What a run will need, said before it starts."""

from advgeo.studies.planning.forecast import forecast
from advgeo.studies.planning.needs import get_ready

__all__ = ["forecast", "get_ready"]
