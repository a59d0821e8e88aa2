"""The numbers and names that people type into profiles, chapter parameters and commands."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import truediv
from typing import Annotated, Any, get_type_hints

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    FiniteFloat,
    ValidationError,
    create_model,
)

from advgeo.checks import MOST_COUNT, MOST_STEPS

MOST_SEEDS = 1000  # the next is that of a surrogate


def _number(value: Any) -> Any:
    # papermill and TOML both hand over 4/255 as text.
    if isinstance(value, bool):
        raise ValueError("a number is needed")
    with suppress(ValueError, ZeroDivisionError):
        if isinstance(value, str):
            return reduce(truediv, map(float, value.replace(" ", "").split("/")))
    return value


def _within_the_pixel_range(value: float) -> float:
    if value > 1:
        raise ValueError(f"pixel values lie in [0, 1], so you may mean {value:g}/255")
    return value


def _words(typed: Any) -> list[str]:
    text = " ".join(map(str, typed)) if isinstance(typed, list | tuple) else str(typed)
    return text.replace(",", " ").split()


Numbers = Annotated[tuple[FiniteFloat, ...], BeforeValidator(_words)]
Amount = Annotated[float, BeforeValidator(_number), Field(ge=0, allow_inf_nan=False)]
Count = Annotated[int, BeforeValidator(_number), Field(ge=1, le=MOST_COUNT)]
Steps = Annotated[Count, Field(le=MOST_STEPS)]
Seeds = Annotated[Count, Field(le=MOST_SEEDS)]
Epsilon = Annotated[Amount, Field(gt=0), AfterValidator(_within_the_pixel_range)]


def choices(known: Collection[str]) -> BeforeValidator:
    """Some of `known`, in any case: as a list, or as text with commas or spaces between."""

    def read(typed: Any) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_known(word, known) for word in _words(typed)))

    return BeforeValidator(read)


def pairs(known: Collection[str]) -> BeforeValidator:
    """A value for some of `known`: as a mapping, or as NAME=VALUE in the forms of `choices`."""

    def read(typed: Any) -> dict[str, Any]:
        items = list(typed.items() if isinstance(typed, Mapping) else map(_pair, _words(typed)))
        named = {_known(name, known): value for name, value in items}
        if len(named) < len(items):
            raise ValueError("a name is given twice")
        return named

    return BeforeValidator(read)


def validated[Model: BaseModel](
    kind: type[Model], values: Mapping[str, Any], noun: str = "option"
) -> Model:
    """`values` as a `kind`. None leaves a value at its default."""
    try:
        return kind(**{name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        raise ValueError(f"Bad {noun}:\n{explained(error)}") from None


def changed[Settings](settings: Settings, **changes: Any) -> Settings:
    """A dataclass with some fields changed, each checked by its type. None changes nothing."""
    given = {name: value for name, value in changes.items() if value is not None}
    types = get_type_hints(type(settings), include_extras=True)
    fields: dict = {name: (types[name], ...) for name in given}
    checked = validated(create_model("Changes", **fields), given, "setting")
    return replace(settings, **dict(checked))  # type: ignore[type-var]


def explained(error: ValidationError) -> str:
    """Each fault on one line, after the name of its setting."""
    lines = []
    for fault in error.errors():
        message, name = fault["msg"].removeprefix("Value error, "), ".".join(map(str, fault["loc"]))
        lines.append(f"  {name}: {message} (got {fault['input']!r})" if name else f"  {message}")
    return "\n".join(lines)


def _pair(word: str) -> tuple[str, str]:
    name, equals, value = word.partition("=")
    if not (name and equals and value):
        raise ValueError(f"write NAME=VALUE, with a decimal point and no spaces, not {word!r}")
    return name, value


def _known(name: str, known: Collection[str]) -> str:
    by_lower_case = {choice.lower(): choice for choice in known}
    if name.lower() not in by_lower_case:
        raise ValueError(f"{name!r} is not one of {', '.join(known)}")
    return by_lower_case[name.lower()]
