"""The `advgeo` command."""

import argparse
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from advgeo.data import MissingDataError
from advgeo.studies.profile import PUBLISHED, load_profile
from advgeo.studies.registry import STUDIES, Study
from advgeo.studies.store import Store
from advgeo.studies.verification import retrain, verify

FAILED, ERROR = 1, 2


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if arguments.device:
        os.environ["ADVGEO_DEVICE"] = arguments.device  # the chapters' kernels inherit it
    try:
        if getattr(arguments, "publish", False) and arguments.profile != PUBLISHED:
            raise ValueError(f"Only the {PUBLISHED} profile can be published.")
        return arguments.action(arguments)
    except (ValueError, MissingDataError) as error:
        print(f"advgeo: {error}", file=sys.stderr)
        return ERROR


def _book(arguments: argparse.Namespace) -> int:
    from advgeo.book.build import build_book  # needs the `book` extra

    html = build_book(arguments.profile, arguments.out, arguments.publish)
    print(f"The book is at {html / 'index.html'}")
    return 0


def _run(arguments: argparse.Namespace) -> int:
    store = Store()
    for name, study in _studies(arguments, store).items():
        store.ensure(study.stages())
        if arguments.publish:
            with_weights = study.published_weights()
            for stage in study.stages():
                store.publish(stage, stage in with_weights)
        print(f"{name}: all {len(study.stages())} records are stored")
    return 0


def _verify(arguments: argparse.Namespace) -> int:
    store = Store()
    stages = [stage for study in _studies(arguments, store).values() for stage in study.stages()]
    if arguments.retrain:
        findings = [retrain(arguments.retrain, stages, store)]
    else:
        findings = list(verify(tqdm(stages, "verify", disable=None), store, arguments.full))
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


def _studies(arguments: argparse.Namespace, store: Store) -> dict[str, Study]:
    profile = load_profile(arguments.profile)
    return {name: STUDIES[name](profile, store) for name in arguments.study or profile.studies}


def _parser() -> argparse.ArgumentParser:
    common = argparse.ArgumentParser(add_help=False)
    common.add_argument("--profile", default=PUBLISHED, help="quick, standard, or a TOML file")
    common.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    selection = argparse.ArgumentParser(add_help=False, parents=[common])
    selection.add_argument("--study", action="append", choices=STUDIES, help="default: the book's")

    parser = argparse.ArgumentParser(prog="advgeo", description="Rerun and check the advgeo book.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    book = commands.add_parser("book", parents=[common], help="run the chapters and render them")
    book.add_argument("--out", type=Path, default=Path("_build"), help="default: _build")
    book.add_argument("--publish", action="store_true", help="rewrite the committed notebooks")
    book.set_defaults(action=_book)

    run = commands.add_parser("run", parents=[selection], help="compute the missing records")
    run.add_argument("--publish", action="store_true", help="copy the records into results/")
    run.set_defaults(action=_run)

    check = commands.add_parser("verify", parents=[selection], help="check the stored records")
    check.add_argument("--full", action="store_true", help="measure every sample again")
    check.add_argument(
        "--retrain", metavar="NAME", help="train this model anew; compare with its other seeds"
    )
    check.set_defaults(action=_verify)
    return parser
