"""`advgeo run`."""

import argparse

from advgeo import distributed
from advgeo.studies.planning import forecast, get_ready
from advgeo.studies.profile import REHEARSAL, check_publishable
from advgeo.studies.registry import STUDIES, chosen_studies
from advgeo.studies.store import Store

HELP = "compute the missing records"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--study", action="append", choices=STUDIES, help="default: the book's")
    either = parser.add_mutually_exclusive_group()
    either.add_argument("--publish", action="store_true", help="copy the records into results/")
    either.add_argument(
        "--dry-run", action="store_true", help="list the stages, missing data and likely time"
    )
    add_rehearse(parser)


def add_rehearse(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rehearse", action="store_true", help="every stage at its true size, for a few steps"
    )


def run(
    profile: str, publish: bool, dry_run: bool, rehearse: bool, study: list[str] | None = None
) -> int:
    profile += REHEARSAL * rehearse
    if publish:
        check_publishable(profile)
    store = Store()
    studies = chosen_studies(profile, study, store)
    stages = {name: chosen.stages() for name, chosen in studies.items()}
    with distributed.together():
        if dry_run:
            for line in forecast(stages, store):
                _say(line)
            return 0
        get_ready(store.missing(stage for own in stages.values() for stage in own))
        for name, chosen in studies.items():
            store.ensure(stages[name])
            with_weights = chosen.published_weights()
            for stage in stages[name] if publish else ():
                store.publish(stage, stage in with_weights)
            _say(f"{name}: all {len(stages[name])} records are stored")
    return 0


def _say(line: str) -> None:
    if distributed.is_first():
        print(line, flush=True)
