"""Checking stored results: every file against its checksum, and a sample measured again."""

import re
import statistics
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from scipy import stats

from advgeo.data import MissingDataError
from advgeo.studies.record import DamagedRecordError
from advgeo.studies.stage import MismatchError, Stage
from advgeo.studies.store import MissingRecordError, Store

UNPUBLISHED = "the weights that it was measured on are not published"


class Finding(NamedTuple):
    stage: Stage
    status: Literal["passed", "skipped", "failed"]
    reason: str = ""


def verify(stages: Iterable[Stage], store: Store, full: bool = False) -> Iterator[Finding]:
    """A finding for each stage. A skipped one has sound files but was not measured again."""
    for stage in stages:
        try:
            record = store.find(stage)
            if record is None:
                raise MismatchError("it has no record; compute it with `advgeo run`")
            record.check_files()
            # A published record answers to published weights alone: a model that was trained
            # again into the cache has the same key, but other verdicts.
            published = record.path.is_relative_to(store.results)
            cache = store.results if published else store.cache
            stage.recheck(Store(store.results, cache, stored_only=True), record, full)
        except (MismatchError, DamagedRecordError) as error:
            yield Finding(stage, "failed", str(error))
        except MissingRecordError:
            yield Finding(stage, "skipped", UNPUBLISHED)
        except MissingDataError as error:
            yield Finding(stage, "skipped", str(error))
        else:
            yield Finding(stage, "passed")


def retrain(name: str, stages: Sequence[Stage], store: Store) -> Finding:
    """Train a model anew. It passes within the 99% prediction interval of its stored seeds."""
    trained = {
        str(stage): (stage, record.metrics["clean_accuracy"])
        for stage in stages
        if (record := store.find(stage)) and "training_seconds" in record.metrics
    }
    if name not in trained:
        raise ValueError("\n  ".join([f"No stored model is named {name!r}. These are:", *trained]))
    family = re.sub(r"seed \d+", "", name)
    seeds = [a for label, (_, a) in trained.items() if re.sub(r"seed \d+", "", label) == family]
    if len(seeds) < 2:
        raise ValueError(f"{name} has one seed only, so there is no spread to compare with.")
    stage = trained[name][0]
    with tempfile.TemporaryDirectory() as scratch:
        accuracy = stage.compute(store, Path(scratch)).metrics["clean_accuracy"]
    deviation = statistics.stdev(seeds) * (1 + 1 / len(seeds)) ** 0.5
    low, high = stats.t.interval(0.99, len(seeds) - 1, statistics.mean(seeds), deviation)
    reason = f"accuracy {accuracy:.2%}, where {len(seeds)} seeds predict {low:.2%} to {high:.2%}"
    return Finding(stage, "passed" if low <= accuracy <= high else "failed", reason)
