"""Every parameter that a chapter can take, read from what papermill hands over."""

import ast
import difflib
import os
from collections.abc import Collection, Iterable
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, FilePath

from advgeo.amounts import Amount, Seeds

File = Annotated[FilePath, BeforeValidator(os.path.expanduser)]


class Parameters(BaseModel):
    """A chapter's own `parameters` cell gives the defaults, the meanings and the units."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    profile: str
    seeds: Seeds | None = None
    images: Literal["bundled", "dataset"] = "bundled"
    epsilon: Amount | None = None
    mu: Amount | None = None
    eta: Amount | None = None
    train_epsilon: Amount | None = None
    train_eta: Amount | None = None
    beta: Amount | None = None
    photo: File | None = None
    checkpoint: File | None = None
    network: str | None = None


def check_injected(known: Collection[str], cells: Iterable[str]) -> None:
    """That papermill was given only `known` names, by the source of the cells run so far."""
    for name in _injected_names(cells):
        _check_known(name, known)


def _injected_names(cells: Iterable[str]) -> list[str]:
    # papermill only warns of a name that the chapter lacks, and assigns it all the same.
    injected = [cell for cell in cells if cell.startswith("# Parameters\n")]
    nodes = ast.walk(ast.parse(injected[-1])) if injected else ()
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _check_known(name: str, known: Collection[str]) -> None:
    if name not in known:
        guess = "".join(f" Did you mean {g!r}?" for g in difflib.get_close_matches(name, known, 1))
        raise ValueError(
            f"Unknown parameter {name!r}.{guess} This chapter takes: {', '.join(known)}."
        )
