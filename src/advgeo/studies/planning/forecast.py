"""The lines of `advgeo run --dry-run`."""

from collections.abc import Iterator, Mapping, Sequence

from advgeo import distributed
from advgeo.studies.dmat.calibration import Eta
from advgeo.studies.planning.costs import seconds_for
from advgeo.studies.planning.needs import downloads, obstacles
from advgeo.studies.stage import Stage
from advgeo.studies.store import Store


def forecast(studies: Mapping[str, Sequence[Stage]], store: Store) -> Iterator[str]:
    """Each stage as done or with its likely time, then the data that is missing, then the total.

    It reads no data and stores nothing.
    """
    planned: dict[Stage, float] = {}
    for name, stages in studies.items():
        needed = [stage for stage in store.missing(stages) if stage not in planned]
        costs = {stage: _shared_seconds(stage) for stage in needed}
        done = [stage for stage in stages if stage not in costs and stage not in planned]
        yield f"{name}: {len(done)} done, {len(costs)} to compute in {_clock(sum(costs.values()))}"
        yield from (f"  {'done':>11}  {stage}" for stage in done)
        yield from (f"  {_clock(seconds):>11}  {stage}" for stage, seconds in costs.items())
        planned |= costs
    yield from downloads(list(planned)) + obstacles(list(planned)) or ["No data is missing."]
    if planned:
        yield f"In all, roughly {_clock(sum(planned.values()))} on {distributed.hardware()}."


def _shared_seconds(stage: Stage) -> float:
    processes = 1 if isinstance(stage, Eta) else distributed.size()
    with distributed.sharing(False):
        return seconds_for(stage) / processes


def _clock(seconds: float) -> str:
    for unit, length in ("days", 86_400), ("hours", 3_600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):g} {unit}"
    return "a minute" if seconds > 30 else "seconds"
