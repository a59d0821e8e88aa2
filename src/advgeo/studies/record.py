"""A stage's result on disk: KEY.json, KEY.safetensors and KEY.weights.safetensors.

The JSON file holds the checksums of the other two and of itself. It is written last, so a record
exists whole or not at all.
"""

import hashlib
import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import safetensors.torch
import torch
from torch import Tensor

from advgeo import distributed
from advgeo.files import atomic_path
from advgeo.studies.folders import PROJECT
from advgeo.studies.stage import Output, Stage, digest

FORMAT_VERSION = 1
SUFFIXES = {"tensors": ".safetensors", "weights": ".weights.safetensors"}


class DamagedRecordError(ValueError):
    """A stored file is not what was written."""

    def __init__(self, path: Path, fault: str) -> None:
        super().__init__(
            f"{path} {fault}. Restore it from version control, or delete "
            f"{path.parent / path.name.partition('.')[0]}.* to have it computed again."
        )


@dataclass(frozen=True)
class Record:
    path: Path
    content: dict[str, Any]

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            content = json.loads(path.read_text(encoding="utf-8-sig"))
            version, checksum = content["format"], content.pop("checksum")
        except (ValueError, KeyError, TypeError) as error:
            raise DamagedRecordError(path, f"is not a whole record ({error})") from None
        if version != FORMAT_VERSION:
            raise ValueError(
                f"{path} has format {version}, and this advgeo reads {FORMAT_VERSION}. Upgrade it."
            )
        if digest(content) != checksum:
            raise DamagedRecordError(path, "was edited: it does not match its checksum")
        if not digest(content["stage"]).startswith(path.stem):
            raise DamagedRecordError(path, "is the record of another stage")
        return cls(path, content)

    @classmethod
    def write(cls, folder: Path, stage: Stage, output: Output, seconds: float) -> Self:
        path, checksums = path_of(folder, stage), {}
        for part, tensors in ("tensors", output.tensors), ("weights", output.weights):
            if tensors:
                plain = {
                    name: tensor.detach().cpu().clone(memory_format=torch.contiguous_format)
                    for name, tensor in tensors.items()
                }
                encoded = safetensors.torch.save(plain)
                checksums[part] = hashlib.sha256(encoded).hexdigest()
                with atomic_path(path.with_suffix(SUFFIXES[part])) as scratch:
                    scratch.write_bytes(encoded)
        content = {
            "format": FORMAT_VERSION,
            "label": str(stage),
            "stage": stage.definition,
            "metrics": json.loads(json.dumps(output.metrics)),
            "files": checksums,
            "provenance": provenance() | {"seconds": round(seconds, 1)},
        }
        text = json.dumps(content | {"checksum": digest(content)}, indent=1)
        with atomic_path(path) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")
        return cls(path, content)

    @property
    def metrics(self) -> dict[str, Any]:
        return self.content["metrics"]

    @property
    def provenance(self) -> dict[str, Any]:
        return self.content["provenance"]

    @cached_property
    def tensors(self) -> dict[str, Tensor]:
        return self._load("tensors")

    @property
    def weights(self) -> dict[str, Tensor]:
        return self._load("weights")

    @property
    def is_complete(self) -> bool:
        """False if the stage made weights that were not published with this record."""
        return "weights" not in self.content["files"] or self._file("weights").exists()

    def check_files(self) -> None:
        for part in SUFFIXES if self.is_complete else ["tensors"]:
            self._load(part)

    def copy_to(self, folder: Path, with_weights: bool) -> None:
        parts = [part for part in self.content["files"] if with_weights or part != "weights"]
        for file in *map(self._file, parts), self.path:
            with atomic_path(folder / self.path.parent.name / file.name) as scratch:
                shutil.copyfile(file, scratch)

    def _file(self, part: str) -> Path:
        return self.path.with_suffix(SUFFIXES[part])

    def _load(self, part: str) -> dict[str, Tensor]:
        if part not in self.content["files"]:
            return {}
        if not self._file(part).exists():
            raise DamagedRecordError(self._file(part), "is missing")
        encoded = self._file(part).read_bytes()
        if hashlib.sha256(encoded).hexdigest() != self.content["files"][part]:
            raise DamagedRecordError(self._file(part), "does not match its record's checksum")
        return safetensors.torch.load(encoded)


def path_of(folder: Path, stage: Stage) -> Path:
    return folder / stage.kind / f"{stage.key}.json"


def provenance() -> dict[str, Any]:
    """The code, the library versions and the hardware of this process."""
    return {
        "commit": os.environ.get("ADVGEO_COMMIT") or _commit(),
        "date": datetime.now(UTC).date().isoformat(),
        "hardware": distributed.hardware(),
        "versions": {name: metadata.version(name) for name in ("torch", "torchvision", "numpy")},
    }


@cache
def _commit() -> str | None:
    if not (PROJECT / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, cwd=PROJECT, capture_output=True, text=True).stdout.strip()
