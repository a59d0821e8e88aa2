"""`advgeo book`."""

import argparse
from pathlib import Path

from advgeo.cli.compute import add_rehearse
from advgeo.studies.profile import REHEARSAL, check_publishable

HELP = "run the chapters and render them"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("_build"), help="default: _build")
    parser.add_argument("--publish", action="store_true", help="rewrite the committed notebooks")
    add_rehearse(parser)


def run(profile: str, out: Path, publish: bool, rehearse: bool) -> int:
    from advgeo.book.build import build_book  # needs the `book` extra

    profile += REHEARSAL * rehearse
    if publish:
        check_publishable(profile)
    print(f"The book is at {build_book(profile, out, publish) / 'index.html'}")
    return 0
