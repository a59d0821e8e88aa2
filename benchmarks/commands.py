"""Whole processes, as users start them: their time and their peak memory. It needs Unix."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from advgeo.book.examples import digit_folders
from advgeo.studies.folders import PROJECT
from benchmarks.timing import Row, elapsed

OSSA = shlex.quote(str(PROJECT / "notebooks" / "ossa.ipynb"))
AUDIT = "advgeo audit --model book:undefended --steps 20 --images"
COMMANDS = {
    "`import torch`, for scale": "python -c 'import torch'",
    "`import advgeo`": "python -c 'import advgeo'",
    "`advgeo run`, with nothing to do": "advgeo run",
    "`advgeo audit --steps 20`, 100 digits": f"{AUDIT} 100",
    "The same, 1,000 digits": f"{AUDIT} 1000",
    "`advgeo harden --profile quick`, 100 digits": (
        "advgeo harden --profile quick --images 100 --out hardened"
    ),
    "papermill, `ossa` at a stored `epsilon`": f"papermill {OSSA} out.ipynb -p epsilon 0.2",
    "The same at a new one, on all of MNIST": f"papermill {OSSA} out.ipynb -p epsilon 0.25",
}
MINUTES = {"make book": 3, "make book PROFILE=quick": 10, "make test": 8}
# A process inherits its parent's peak memory, so a small one starts each command.
WATCHER = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


def every_command():
    with tempfile.TemporaryDirectory() as folder:
        for count in 100, 1000:
            digit_folders(Path(folder) / str(count), count // 10)
        for name, command in COMMANDS.items():
            yield Row({"Command": name} | _measured(command, folder)[1], None)


def every_target():
    """The tests come last, so that they read both books in a browser."""
    subprocess.run(["make", "-s", ".venv/book.installed", ".venv/test.installed"], cwd=PROJECT)
    for command, minutes in MINUTES.items():
        seconds, cells = _measured(command, PROJECT)
        cells = {"Command": f"`{command}`", "Time": cells["Time"], "Limit": elapsed(60 * minutes)}
        yield Row(cells, seconds <= 60 * minutes)


def _measured(command, folder):
    """One run, on an empty cache. The memory is that of its largest process."""
    with tempfile.TemporaryDirectory() as cache:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": folder, "env": os.environ | {"ADVGEO_CACHE": cache, "PATH": path}}
        watched = [sys.executable, "-c", WATCHER, *shlex.split(command)]
        started = time.perf_counter()
        run = subprocess.run(watched, capture_output=True, errors="replace", **options)
        seconds = time.perf_counter() - started
    if run.returncode:
        raise SystemExit(f"{command} failed:\n{run.stderr[-6000:]}")
    megabytes = int(run.stdout) / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, {"Time": elapsed(seconds), "Peak memory": f"{megabytes:,.0f}\N{NBSP}MB"}
