"""Which output of the model each folder stands for. Nothing is guessed."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

WORDNET_ID = re.compile(r"n\d{8}(?!\d)")


@dataclass(frozen=True)
class Classes:
    """The name of each output, in order. With `wordnet_ids`, a name is a list of synonyms."""

    names: tuple[str, ...]
    wordnet_ids: tuple[str, ...] = ()

    def title(self, index: int) -> str:
        return self.names[index].split(",")[0] if self.wordnet_ids else self.names[index]

    def indices_of(self, folders: Sequence[str]) -> dict[str, int]:
        """Case, and `_` or `-` for a space, do not matter. Every unclear folder is named."""
        by_alias = defaultdict(set)
        for index, name in enumerate(self.names):
            synonyms = [self.wordnet_ids[index], *name.split(",")] if self.wordnet_ids else []
            for alias in name, *synonyms:
                by_alias[_plain(alias)].add(index)

        found, faults = {}, []
        for folder in folders:
            leading_id = self.wordnet_ids and WORDNET_ID.match(folder.lower())
            matches = sorted(by_alias.get(leading_id[0] if leading_id else _plain(folder), ()))
            if not self.wordnet_ids:  # a list may tell "A" from "a"
                matches = [index for index in matches if self.names[index] == folder] or matches
            if len(matches) == 1:
                found[folder] = matches[0]
            elif matches:
                faults.append(f"{folder!r} could be {' or '.join(map(self._described, matches))}")
            else:
                near = difflib.get_close_matches(_plain(folder), by_alias, 1, cutoff=0.8)
                faults.append(f"{folder!r} is no class" + "".join(f" (is it {n!r}?)" for n in near))
        if faults:
            cure = "its WordNet id" if self.wordnet_ids else f"its class, such as {self.names[0]!r}"
            shown = faults[:20] + [f"and {len(faults) - 20} more"] * (len(faults) > 20)
            raise ValueError("\n  ".join([f"Name each of these folders after {cure}:", *shown]))
        return found

    def _described(self, index: int) -> str:
        label = self.wordnet_ids[index] if self.wordnet_ids else f"output {index}"
        return f"{label} ({self.names[index]})"


def imagenet(subset: str = "imagenet-1k") -> Classes:
    from timm.data import ImageNetInfo  # slow to import

    info = ImageNetInfo(subset)
    return Classes(tuple(info.label_descriptions()), tuple(info.label_names()))


def read_classes(given: Path | str | Sequence[str] | Mapping[str, int]) -> Classes:
    """From the names, their indices, a text file with one on each line, or the word "imagenet"."""
    if given == "imagenet":
        return imagenet()
    if isinstance(given, Set):
        raise ValueError("The classes must be in the order of the outputs, and a set has no order.")
    if isinstance(given, Mapping):
        if set(given.values()) != set(range(len(given))):
            raise ValueError("A mapping of classes must give each name an index, counting from 0.")
        given = sorted(given, key=given.__getitem__)
    if isinstance(given, str | Path):
        if not (path := Path(given).expanduser()).is_file():
            raise ValueError(f"There is no file {path}. Several names go apart: --classes cat dog")
        try:
            given = path.read_text(encoding="utf-8-sig").splitlines()
        except UnicodeError as error:
            raise ValueError(f"{path} cannot be read as UTF-8 text: {error}") from None
    return Classes(tuple(name for name in (str(line).strip() for line in given) if name))


def _plain(name: str) -> str:
    return " ".join(re.sub("[_-]", " ", unicodedata.normalize("NFKC", name)).casefold().split())
