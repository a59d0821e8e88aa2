"""What a run will need, said before it starts."""

from advgeo.studies.planning.forecast import forecast
from advgeo.studies.planning.needs import check_ready

__all__ = ["check_ready", "forecast"]
