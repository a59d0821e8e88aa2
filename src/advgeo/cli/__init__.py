"""The `advgeo` command. Each subcommand's module has a HELP, `add_arguments` and `run`."""

import argparse
import io
import os
import sys
import traceback
from collections.abc import Sequence
from typing import Any

import torch

from advgeo import distributed
from advgeo.cli import audit, book, compute, harden, verify
from advgeo.cli.status import ERROR
from advgeo.studies.profile import PUBLISHED
from advgeo.studies.store import MissingRecordError

COMMANDS = {"audit": audit, "harden": harden, "book": book, "run": compute, "verify": verify}


def main(argv: Sequence[str] | None = None) -> int:
    parsed = vars(_parser().parse_args(argv))
    arguments = {name: value for name, value in parsed.items() if value is not None}
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a Windows pipe has no ∞
    try:
        _check_filled(arguments)
        if device := arguments.pop("device", None):
            _use(device)
        command = arguments.pop("command")
        if distributed.launched() > 1 and command != "run":
            raise ValueError(f"Only `run` shares its work. Start `{command}` without torchrun.")
        return COMMANDS[command].run(**arguments)
    except (ValueError, OSError, FloatingPointError, MissingRecordError) as error:
        print(f"advgeo: {error}", file=sys.stderr)
    except Exception:  # Python would exit with 1, which means that a check failed
        traceback.print_exc()
    return ERROR


def _check_filled(arguments: dict[str, Any]) -> None:
    """An unset shell variable must not switch a gate off, or leave a model without weights."""
    for name, value in arguments.items():
        if any(not str(word).strip() for word in (value if isinstance(value, list) else [value])):
            raise ValueError(f"--{name.replace('_', '-')} is empty.")


def _use(device: str) -> None:
    try:
        torch.empty(1, device=device)
    except (RuntimeError, AssertionError) as error:
        raise ValueError(f"The device {device!r} cannot be used: {error}") from None
    os.environ["ADVGEO_DEVICE"] = device  # the chapters' kernels inherit it


def _parser() -> argparse.ArgumentParser:
    description = "Test and harden your own models, and rerun the advgeo book."
    parser = argparse.ArgumentParser(prog="advgeo", description=description)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        own = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.add_arguments(own)
        own.add_argument(
            "--profile", default=PUBLISHED, help="quick, standard, paper or a TOML file"
        )
        own.add_argument("--device", help="such as cpu or cuda:1 (default: a GPU if there is one)")
    return parser
