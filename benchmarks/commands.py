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
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryFile() as log:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        options = {"cwd": folder, "env": os.environ | {"ADVGEO_CACHE": cache, "PATH": path}}
        started = time.perf_counter()
        process = subprocess.Popen(shlex.split(command), stdout=log, stderr=log, **options)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        if status:
            log.seek(0)
            raise SystemExit(f"{command} failed:\n{log.read()[-6000:].decode(errors='replace')}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return seconds, {"Time": elapsed(seconds), "Peak memory": f"{megabytes:,.0f}\N{NBSP}MB"}
