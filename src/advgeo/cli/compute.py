"""`advgeo run`."""

import argparse

from advgeo.studies.profile import check_publishable
from advgeo.studies.registry import STUDIES, chosen_studies
from advgeo.studies.store import Store

HELP = "compute the missing records"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--study", action="append", choices=STUDIES, help="default: the book's")
    parser.add_argument("--publish", action="store_true", help="copy the records into results/")


def run(profile: str, publish: bool, study: list[str] | None = None) -> int:
    if publish:
        check_publishable(profile)
    store = Store()
    for name, chosen in chosen_studies(profile, study, store).items():
        store.ensure(chosen.stages())
        if publish:
            with_weights = chosen.published_weights()
            for stage in chosen.stages():
                store.publish(stage, stage in with_weights)
        print(f"{name}: all {len(chosen.stages())} records are stored")
    return 0
