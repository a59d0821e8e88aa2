"""The result store: published records first, then the cache, then computation."""

import shutil
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from filelock import FileLock, Timeout
from torch import Tensor

from advgeo import distributed
from advgeo.data.folders import cache_folder
from advgeo.studies.folders import RESULTS
from advgeo.studies.record import Record, path_of, provenance
from advgeo.studies.stage import Stage

SHARING_SECONDS = 120  # a network file system may take a minute to show another machine's file


class MissingRecordError(LookupError):
    """A record is needed that this store may not compute."""


class Store:
    """Records by stage. New ones go to the cache; only `publish` writes to `results`.

    With `stored_only`, a missing record is an error and nothing is computed.
    """

    def __init__(
        self, results: Path = RESULTS, cache: Path | None = None, stored_only: bool = False
    ) -> None:
        self.results = results
        self.cache = cache or cache_folder()
        self.stored_only = stored_only

    def find(self, stage: Stage, complete: bool = False) -> Record | None:
        """The stage's stored record; with `complete`, only one that has its weights."""
        paths = (path_of(folder, stage) for folder in (self.results, self.cache))
        records = (Record.read(path) for path in paths if path.exists())
        return next((record for record in records if record.is_complete or not complete), None)

    def record(self, stage: Stage, complete: bool = False) -> Record:
        """The stage's record, computed if need be."""
        self.ensure([stage], complete)
        record = self.find(stage, complete)
        assert record is not None
        return record

    def weights(self, stage: Stage) -> dict[str, Tensor]:
        """The stage's weights, trained again if they were not published."""
        return self.record(stage, complete=True).weights

    def missing(self, stages: Iterable[Stage], complete: bool = False) -> list[Stage]:
        """What must be computed, in order, for all of `stages` to have records."""
        needed: dict[str, Stage] = {}

        def visit(stage: Stage, complete: bool) -> None:
            if stage.key not in needed and not self._has(stage, complete):
                for dependency in stage.dependencies():
                    visit(dependency, complete=True)
                needed[stage.key] = stage

        for stage in stages:
            visit(stage, complete)
        return list(needed.values())

    def ensure(self, stages: Iterable[Stage], complete: bool = False) -> None:
        """Say what is missing, then compute it. Runs that share a cache share the work."""
        needed = self.missing(stages, complete)
        if not needed:
            return
        listing = "".join(f"\n  {stage}" for stage in needed)
        if self.stored_only:
            raise MissingRecordError(
                f"These results are not stored:{listing}\nCompute them with `advgeo run`."
            )
        # The process's own stream, which reaches the terminal from inside papermill too.
        if distributed.is_first():
            print(f"To compute, into {self.cache}:{listing}", file=sys.__stderr__, flush=True)
        while needed := [stage for stage in needed if not self._try(stage)]:
            time.sleep(0.2)  # other runs hold all that is left

    def publish(self, stage: Stage, with_weights: bool) -> None:
        """Copy a record from the cache into `results`, unless it is there already."""
        record = self.record(stage, complete=with_weights)
        if record.path != path_of(self.results, stage) and distributed.is_first():
            record.copy_to(self.results, with_weights)

    def _has(self, stage: Stage, complete: bool = True) -> bool:
        if not distributed.agreed(lambda: self.find(stage, complete) is not None):
            return False
        deadline = time.monotonic() + SHARING_SECONDS
        while not distributed.is_first() and self.find(stage, complete) is None:
            if time.monotonic() > deadline:
                raise OSError(
                    f"Process {distributed.rank()} cannot see the first one's records in "
                    f"{self.cache}. Point ADVGEO_CACHE at a folder that all the machines share."
                )
            time.sleep(1)
        return True

    def _try(self, stage: Stage) -> bool:
        """Compute a stage, unless another run holds it or something that it needs.

        The processes of one job compute it together, and the first locks and writes.
        """
        if self._has(stage):
            return True
        if not all(map(self._try, stage.dependencies())):
            return False
        scratch = self.cache / "unfinished" / stage.key
        with ExitStack() as held:
            if not distributed.agreed(lambda: _claim(scratch, held)):
                return False
            if not self._has(stage):
                self._compute(stage, scratch)
        return self._has(stage)

    def _compute(self, stage: Stage, scratch: Path) -> None:
        if distributed.is_first():
            print(stage, file=sys.stderr)
            scratch.mkdir(exist_ok=True)
        provenance()  # remembers the commit, before a long stage gives time for another
        started = time.perf_counter()
        output = stage.compute(self, scratch)
        if distributed.is_first():
            Record.write(self.cache, stage, output, time.perf_counter() - started)
            shutil.rmtree(scratch)


def _claim(scratch: Path, held: ExitStack) -> bool:
    scratch.parent.mkdir(parents=True, exist_ok=True)
    try:
        held.enter_context(FileLock(scratch.with_suffix(".lock")).acquire(blocking=False))
    except Timeout:
        return False
    return True
