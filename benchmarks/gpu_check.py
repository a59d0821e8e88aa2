"""Run the library's tests, and the benchmarks that need no download, on CUDA."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from advgeo.studies.record import provenance

WITHOUT = "book", "distributed", "harden", "plots", "test_faults.py"  # slow, or on the CPU alone
PROCESSES = "--numprocesses=auto", "--maxprocesses=6", "--dist=loadfile"
SUITES = "evaluate-offline", "fisher-10", "training", "strength"

parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu_check", description=__doc__)
parser.add_argument("--device", default="cuda")
parser.add_argument("--seconds", type=float, default=570, help="for all of it")
parser.add_argument("--out", type=Path, default=Path("_build/gpu-check"))
arguments = parser.parse_args()
if arguments.device.startswith("cuda") and not torch.cuda.is_available():
    parser.error("PyTorch finds no CUDA device here.")
os.environ |= {"ADVGEO_DEVICE": arguments.device, "HF_HUB_OFFLINE": "1"}

commands = {
    "tests": ["pytest", "-q", *PROCESSES, *(f"--ignore=tests/{name}" for name in WITHOUT)],
    **{suite: ["benchmarks", suite, "--out", str(arguments.out)] for suite in SUITES},
}
if torch.cuda.device_count() > 1:
    os.environ["ADVGEO_CACHE"] = tempfile.mkdtemp()
    torchrun = ["torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    commands["two GPUs"] = [*torchrun, "-m", "advgeo", "run", "--profile=quick", "--rehearse"]
arguments.out.mkdir(parents=True, exist_ok=True)
steps, deadline = {}, time.monotonic() + arguments.seconds
for name, command in commands.items():
    started, log = time.monotonic(), arguments.out / f"{name}.log"
    share = 0.6 if name == "tests" else 1  # of the time that is left
    with log.open("wb") as stream:
        try:
            options = {"stdout": stream, "stderr": stream, "timeout": (deadline - started) * share}
            failed = subprocess.run([sys.executable, "-m", *command], **options).returncode
            outcome = "failed" if failed else "passed"
        except subprocess.TimeoutExpired:
            outcome = "out of time"
    steps[name] = {"outcome": outcome, "seconds": round(time.monotonic() - started)}
    print(f"{name}: {outcome}; see {log}", flush=True)

record = arguments.out / "record.json"
record.write_text(json.dumps(provenance() | {"steps": steps}, indent=1) + "\n", encoding="utf-8")
print(f"The record is {record}")
raise SystemExit(any(step["outcome"] != "passed" for step in steps.values()))
