"""A stage is one trained model or one measurement, named by a hash of all that decides it."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from torch import Tensor, nn

from advgeo.training import History

if TYPE_CHECKING:
    from advgeo.studies.record import Record
    from advgeo.studies.store import Store


@dataclass(frozen=True)
class Output:
    """What a stage computes. `tensors` are always published; `weights` only for some stages."""

    metrics: dict[str, Any]
    tensors: dict[str, Tensor] = field(default_factory=dict)
    weights: dict[str, Tensor] = field(default_factory=dict)

    def with_training(self, history: History, model: nn.Module) -> "Output":
        """The same, with a trained model's weights, losses and training time."""
        timing = {"training_seconds": round(history.seconds, 1), "losses": history.losses}
        return Output(self.metrics | timing, self.tensors, model.state_dict())


class MismatchError(AssertionError):
    """A fresh measurement disagrees with a record."""


@dataclass(frozen=True)
class Stage(ABC):
    """Subclasses are frozen dataclasses, whose fields are settings or the stages they build on.

    A field at its default is left out of the key, so a new setting that defaults to the old
    behaviour keeps every key. To change a default, or what `compute` means, raise `revision`.
    A field with `compare=False` is left out too, so another must hold its checksum.
    """

    kind: ClassVar[str]  # the folder of its records
    revision: ClassVar[int] = 1

    @abstractmethod
    def __str__(self) -> str:
        """A label for people."""

    @abstractmethod
    def compute(self, store: "Store", scratch: Path) -> Output:
        """Do the work. `scratch` is a folder for checkpoints, kept until the record is written."""

    @abstractmethod
    def recheck(self, store: "Store", record: "Record", full: bool) -> None:
        """Measure a sample again, or with `full` everything, and raise any `MismatchError`."""

    @property
    def definition(self) -> dict[str, Any]:
        return {"kind": self.kind, "revision": self.revision, "settings": _settings(self)}

    @cached_property
    def key(self) -> str:
        return digest(self.definition)[:16]

    def dependencies(self) -> list["Stage"]:
        return list(_stages_in([getattr(self, setting.name) for setting in fields(self)]))


def digest(value: Any) -> str:
    """The SHA-256 of a JSON value, whatever its layout or line endings on disk."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def _settings(owner: Any) -> dict[str, Any]:
    values = {s.name: (getattr(owner, s.name), s.default) for s in fields(owner) if s.compare}
    return {name: _plain(value) for name, (value, default) in values.items() if value != default}


def _plain(value: Any) -> Any:
    if isinstance(value, Stage):
        return f"{value.kind}/{value.key}"
    if is_dataclass(value):
        return {type(value).__name__: _settings(value)}
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _stages_in(value: Any) -> Iterator[Stage]:
    if isinstance(value, Stage):
        yield value
    elif isinstance(value, tuple | list):
        for item in value:
            yield from _stages_in(item)
    elif is_dataclass(value):
        yield from _stages_in([getattr(value, setting.name) for setting in fields(value)])
