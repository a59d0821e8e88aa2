"""Every parameter that a chapter can take, read from what papermill hands over."""

import ast
import difflib
import os
from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, FilePath, ValidationError

from advgeo.studies.amounts import Amount, Count
from advgeo.studies.profile import explained


class Parameters(BaseModel):
    """A chapter's own `parameters` cell gives the defaults, the meanings and the units."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    profile: str
    seeds: Count | None = None
    images: Literal["bundled", "dataset"] = "bundled"
    epsilon: Amount | None = None
    mu: Amount | None = None
    eta: Amount | None = None
    train_epsilon: Amount | None = None
    train_eta: Amount | None = None
    beta: Amount | None = None
    photo: Annotated[FilePath, BeforeValidator(os.path.expanduser)] | None = None


def read_parameters(values: Mapping[str, Any], cells: Iterable[str]) -> Parameters:
    """Validate a chapter's parameters, given the source of the cells that have run so far."""
    for name in _injected_names(cells):
        _check_known(name, values)
    try:
        return Parameters(**values)
    except ValidationError as error:
        raise ValueError(f"Bad parameter:\n{explained(error)}") from None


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
