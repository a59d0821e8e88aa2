"""The types of the numbers that people type into profiles and chapter parameters."""

from contextlib import suppress
from fractions import Fraction
from typing import Annotated, Any

from pydantic import BeforeValidator, Field


def _number(value: Any) -> Any:
    # papermill and TOML both hand over 4/255 as text.
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    with suppress(ValueError, ZeroDivisionError):
        if isinstance(value, str):
            return float(Fraction(value.replace(" ", "")))
    return value


Amount = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=1)]
