"""What tells one training run from another, so that neither resumes the other's checkpoint."""

import re
from dataclasses import is_dataclass
from functools import partial
from inspect import isfunction, isroutine
from types import CodeType
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, IterableDataset

from advgeo.data.batches import is_in_memory
from advgeo.data.streaming import Streamed
from advgeo.randomness import seeded
from advgeo.training.checkpoint import fingerprint


def run_name(model: nn.Module, data: Any, *settings: Any) -> str:
    """It leaves out the starting weights: a restarted script may draw others."""
    described = ", ".join(map(_described, settings))
    return f"{described}, model {fingerprint(_described(model))}, data {_data_checksum(data)}"


def checksum_of(module: nn.Module) -> str:
    """Of a module's layers and weights."""
    return fingerprint(_described(module), module)


def _described(setting: Any) -> str:
    # An address changes from run to run, and so may the state of an object of an unknown kind.
    if isinstance(setting, partial | nn.Module | str | None) or is_dataclass(setting):
        return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(setting))
    if isfunction(setting):  # every lambda has the same name
        return f"{setting.__qualname__} {_code_checksum(setting.__code__)}"
    return (setting if isroutine(setting) else type(setting)).__qualname__


def _code_checksum(code: CodeType) -> str:
    constants = [
        _code_checksum(value) if isinstance(value, CodeType) else repr(value)
        for value in code.co_consts
        if not isinstance(value, frozenset)  # its order changes from run to run
    ]
    return fingerprint(code.co_code.hex(), *code.co_names, *constants)


def _data_checksum(data: Any) -> str:
    if is_in_memory(data):
        return fingerprint(*(p if isinstance(p, Streamed) else torch.as_tensor(p) for p in data))
    if not isinstance(data, DataLoader) or isinstance(data.dataset, IterableDataset):
        return f"of {len(data)} batches"
    # A loader is known by its first item, but for the parts that change each time it is read.
    readings = zip(_first_item(data), _first_item(data), strict=True)
    steady = [first for first, second in readings if torch.equal(first, second)]
    return f"{fingerprint(*steady)} in {len(data)} batches"


def _first_item(loader: DataLoader) -> list[Tensor]:
    with seeded(0):
        item = loader.dataset[0]
    return [part for part in loader.collate_fn([item]) if isinstance(part, Tensor)]
