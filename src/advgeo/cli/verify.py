"""`advgeo verify`."""

import argparse
from collections import Counter

from tqdm import tqdm

from advgeo.cli.status import FAILED
from advgeo.studies import verification
from advgeo.studies.registry import STUDIES, chosen_studies
from advgeo.studies.store import Store

HELP = "check the stored records"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--study", action="append", choices=STUDIES, help="default: the book's")
    parser.add_argument("--full", action="store_true", help="measure every sample again")
    parser.add_argument(
        "--retrain", metavar="NAME", help="train this model anew; compare with its other seeds"
    )


def run(profile: str, full: bool, study: list[str] | None = None, retrain: str = "") -> int:
    store = Store()
    studies = chosen_studies(profile, study, store).values()
    stages = [stage for chosen in studies for stage in chosen.stages()]
    if retrain:
        findings = [verification.retrain(retrain, stages, store)]
    else:
        findings = list(verification.verify(tqdm(stages, "verify", disable=None), store, full))
    by_reason: dict[str, list[str]] = {}
    for finding in findings:
        if finding.reason:
            heading = f"{finding.status.upper()}: {finding.reason}"
            by_reason.setdefault(heading, []).append(f"  {finding.stage}")
    for heading in sorted(by_reason, reverse=True):
        print(heading, *by_reason[heading], sep="\n")
    counts = Counter(finding.status for finding in findings)
    print(
        f"Measured again and confirmed: {counts['passed']}. Failed: {counts['failed']}. "
        f"Skipped, with checksums alone checked: {counts['skipped']}."
    )
    return FAILED if counts["failed"] else 0
