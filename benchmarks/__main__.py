"""`python -m benchmarks [SUITE ...]` prints each table, and exits with 1 if a floor is missed."""

import argparse
import pkgutil
from pathlib import Path

from advgeo.device import default_device
from advgeo.studies.record import provenance

SUITES = {
    "fisher-10": "fisher:ten_classes",
    "fisher-1000": "fisher:thousand_classes",
    "evaluate": "attacks:evaluation",
    "steps": "attacks:steps",
    "strength": "attacks:strength",
    "training": "training:epoch",
    "calls": "calls:every_call",
    "commands": "commands:every_command",
    "targets": "commands:every_target",
    "projection": "projection:to_equal_loss",
    "audit": "audit:whole_command",
    "evaluate-offline": "attacks:offline_evaluation",
}
# These need data, take long, or repeat another.
ONLY_WHEN_NAMED = ("projection", "audit", "commands", "targets", "evaluate-offline")

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"of {', '.join(SUITES)}")
parser.add_argument("--out", type=Path, default=Path("_build/benchmarks"), help="for the tables")
arguments = parser.parse_args()
if unknown := set(arguments.suites) - set(SUITES):
    parser.error(f"unknown suite {unknown.pop()!r}: choose from {', '.join(SUITES)}")

made, all_hold = provenance(), True
for suite in arguments.suites or [name for name in SUITES if name not in ONLY_WHEN_NAMED]:
    print(f"\n{suite}")
    lines = []
    for row in pkgutil.resolve_name(f"benchmarks.{SUITES[suite]}")():
        cells = row.cells | ({} if row.holds is None else {"Met": "yes" if row.holds else "**no**"})
        header = [] if lines else [list(cells), ["---"] * len(cells)]
        for values in *header, cells.values():
            lines.append(f"| {' | '.join(values)} |")
            print(lines[-1], flush=True)
        all_hold &= row.holds is None or row.holds
    lines += ["", f"*{made['hardware']}; torch {made['versions']['torch']}; {made['date']}.*"]
    arguments.out.mkdir(parents=True, exist_ok=True)
    table = arguments.out / f"{suite}-{default_device().type}.md"
    table.write_text("\n".join(lines) + "\n", encoding="utf-8")
raise SystemExit(0 if all_hold else 1)
