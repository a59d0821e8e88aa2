"""Saving a long run as it goes, so that it can be killed and restarted."""

import pickle
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from advgeo import distributed
from advgeo.data.streaming import Streamed
from advgeo.files import atomic_path

FORMAT_VERSION = 1


class Checkpoint:
    """The state of `parts` (anything with a state dict) and the progress of their run.

    `run` describes the run's settings: a file that another run wrote is refused, not resumed.
    With no `path`, nothing is saved.
    """

    def __init__(self, path: Path | str | None, run: str, parts: Mapping[str, Any]) -> None:
        self._path = None if path is None else Path(path)
        self._run = run
        self._parts = parts

    def save(self, progress: Mapping[str, Any]) -> None:
        """Store the parts, with `progress`: numbers, tensors, and lists or dicts of them."""
        if self._path is None or not distributed.is_first():
            return
        states = {name: part.state_dict() for name, part in self._parts.items()}
        saved = {"format": FORMAT_VERSION, "run": self._run, "parts": states, "progress": progress}
        with atomic_path(self._path) as scratch:
            torch.save(saved, scratch)

    def restore(self) -> dict[str, Any]:
        """Load the parts and return the progress, which is empty for a new run."""
        if self._path is None or not self._path.exists():
            return {}
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
        except (RuntimeError, EOFError, OSError, pickle.UnpicklingError) as error:
            raise ValueError(
                f"{self._path} is not a whole checkpoint ({type(error).__name__}). Name another "
                "file, or delete this one to start afresh."
            ) from error
        if (saved.get("format"), saved.get("run")) != (FORMAT_VERSION, self._run):
            raise ValueError(
                f"{self._path} belongs to another run. Name another checkpoint file, or delete "
                f"this one to start afresh.\nIts run: {saved.get('run')}\nThis run: {self._run}"
            )
        for name, part in self._parts.items():
            part.load_state_dict(saved["parts"][name])
        return saved["progress"]


def fingerprint(*sources: Tensor | Streamed | nn.Module | str) -> str:
    """A checksum of tensors, weights and text, by which a checkpoint knows its own inputs."""
    checksum = 0
    for source in sources:
        for part in source.state_dict().values() if isinstance(source, nn.Module) else [source]:
            checksum = zlib.crc32(_bytes(part), checksum)
    return f"{checksum:08x}"


def _bytes(part: Tensor | Streamed | str) -> bytes | memoryview:
    if isinstance(part, str):
        return part.encode()
    tensor = part.source if isinstance(part, Streamed) else part
    return tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data
