"""`advgeo audit`."""

import argparse
from pathlib import Path
from typing import Any

from advgeo.cli.status import FAILED

HELP = "attack your own model on your own images, and write a report"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--model",
        required=True,
        help="timm:NAME, torchvision:NAME, book:NAME, module:function, or a file from harden",
    )
    add("--images", required=True, help="a folder with a folder for each class, or a flat one")
    add("--out", type=Path, default=Path("report.html"), help="default: report.html (and .json)")

    add = parser.add_argument_group("your own network").add_argument
    add("--weights", help="a safetensors or state-dict file")
    add("--classes", nargs="+", help="the outputs' names in order, a file of them, or `imagenet`")
    add("--size", type=int, help="the side of its input, in pixels")
    add("--grey", action="store_true", help="it takes one channel")
    add("--mean", nargs="+", type=float, help="to normalise by; default: it takes [0, 1]")
    add("--std", nargs="+", type=float)

    add = parser.add_argument_group("what to run").add_argument
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add("--attacks", **many, help="default: PGD APGD OSSA Fog Snow Elastic Gabor JPEG L2")
    add("--epsilon", help="the L-infinity budget of PGD and APGD (default: 4/255)")
    add("--budgets", **many, metavar="NAME=SIZE", help="of the other attacks, as in Fog=0.3")
    add("--steps", help="of every iterative attack (default: 50, 100 or 200)")
    add("--limit", help="audit a random sample of this many images")
    add("--without", **many, metavar="PART", help="leave out curve, fisher or masking")
    add("--seed", help="default: 0")
    add(
        "--fail-under",
        **many,
        metavar="NAME=SHARE",
        help="exit with 1 if an attack's accuracy, or `clean` or `worst`, is lower: PGD=0.4",
    )


def run(out: Path, classes: list[str] | None = None, **arguments: Any) -> int:
    from advgeo.audit import audit  # slow to import

    named = classes[0] if classes and len(classes) == 1 else classes  # one word names a file
    found = audit(out=out, classes=named, **arguments)
    print(found)
    if not found.folders:
        print("The folder is flat, so accuracy is agreement with the model's clean predictions.")
    if found.masked:
        print("Do not believe these accuracies: the model's gradients mislead the attacks.")
    print(f"The report is at {out}", *(f"FAILED. {reason}." for reason in found.failures), sep="\n")
    return FAILED if found.failures else 0
