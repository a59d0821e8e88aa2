"""A profile is the data that sizes every study. A user's TOML file can override any of one."""

import tomllib
from importlib import resources
from pathlib import Path
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from advgeo.amounts import explained
from advgeo.checks import check_choice
from advgeo.studies.bridge.settings import BridgeSettings
from advgeo.studies.dmat.settings import DmatSettings
from advgeo.studies.fisher_paper.settings import CifarSettings, FisherSettings, ProbeSettings
from advgeo.studies.om_imagenet.settings import OmImagenetSettings
from advgeo.studies.rehearsal import rehearsed

StudyName = Literal["mnist", "probes", "cifar10", "om_imagenet", "dmat", "bridge"]
PUBLISHED = "standard"
REHEARSAL = "+rehearsal"
SOURCES = ("code", "text")  # what `follow` chooses between
_BUILT_IN = resources.files("advgeo.studies") / "profiles"


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str
    studies: tuple[StudyName, ...]  # those that its book reads
    is_light: bool = False  # its stages gain little from threads, so processes share its book
    mnist: FisherSettings
    probes: ProbeSettings
    cifar10: CifarSettings
    om_imagenet: OmImagenetSettings
    dmat: DmatSettings
    bridge: BridgeSettings

    @property
    def is_rehearsal(self) -> bool:
        return self.name.endswith(REHEARSAL)


def load_profile(name: str | Path = PUBLISHED) -> Profile:
    """A built-in profile, or a TOML file of overrides to the one that its `base` names.

    With "+rehearsal" after either, every stage shrinks to a few steps.
    """
    if str(name).endswith(REHEARSAL):
        real = load_profile(str(name).removesuffix(REHEARSAL))
        shrunk = rehearsed({study: getattr(real, study) for study in get_args(StudyName)})
        return real.model_copy(update=shrunk | {"name": real.name + REHEARSAL})
    if Path(name).suffix.lower() != ".toml":
        return _validated(_resolved({"base": str(name)}) | {"name": name}, name)
    path = Path(name).expanduser()
    try:
        overrides = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ValueError(f"The profile {path} cannot be read as UTF-8 TOML: {error}") from None
    base = overrides.setdefault("base", PUBLISHED)
    return _validated(_resolved(overrides) | {"name": f"{base}-{path.stem}"}, path)


def check_publishable(name: str) -> None:
    if name != PUBLISHED:
        raise ValueError(f"Only the {PUBLISHED} profile can be published.")


def _resolved(overrides: dict[str, Any]) -> dict[str, Any]:
    """The base profile, then its table for the source that is followed, then the overrides."""
    name = overrides.pop("base")
    base = _built_in(name)
    if "base" in base:
        base = _merged(_built_in(base.pop("base")), base)
    differences = {source: base.pop(source, {}) for source in SOURCES}
    if "follow" in overrides and "follow" not in base:
        raise ValueError(f'The {name} profile has nothing to follow: add base = "paper".')
    follow = overrides.pop("follow", base.pop("follow", SOURCES[0]))
    check_choice("follow", follow, SOURCES)
    return _merged(_merged(base, differences[follow]), overrides)


def _built_in(name: str) -> dict[str, Any]:
    known = sorted(Path(file.name).stem for file in _BUILT_IN.iterdir())
    if name not in known:
        raise ValueError(f"Unknown profile {name!r}: use {', '.join(known)}, or a .toml file.")
    return tomllib.loads((_BUILT_IN / f"{name}.toml").read_text(encoding="utf-8"))


def _merged(base: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    nested = {
        name: _merged(base[name], table)
        for name, table in overrides.items()
        if isinstance(table, dict) and isinstance(base.get(name), dict)
    }
    return base | overrides | nested


def _validated(settings: dict[str, Any], source: str | Path) -> Profile:
    try:
        return Profile(**settings)
    except ValidationError as error:
        raise ValueError(
            f"The profile {source} is not valid:\n{explained(error)}\n"
            f"{_BUILT_IN / f'{PUBLISHED}.toml'} shows each setting in its table."
        ) from None
