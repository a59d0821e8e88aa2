"""The first call of every chapter."""

import os
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import torch
from IPython import get_ipython

from advgeo.amounts import validated
from advgeo.book.display import exports, say
from advgeo.book.parameters import Parameters, check_injected
from advgeo.plots.style import use_book_style
from advgeo.studies.profile import Profile, load_profile
from advgeo.studies.store import Store

STORED_ONLY = "ADVGEO_STORED_ONLY"  # set while the published book is built or tested
REHEARSAL_NOTE = "This is a rehearsal: a few steps on a few images. Its numbers mean nothing."


@dataclass(frozen=True)
class Chapter:
    parameters: Parameters
    profile: Profile
    store: Store


def open_chapter(others: Collection[str] = (), /, **parameters: Any) -> Chapter:
    """Check the chapter's parameters, all of which must be passed, and open its results.

    `others` names those that the chapter hands to a function with checks of its own.
    """
    shell = get_ipython()
    check_injected([*parameters, *others], shell.user_ns["In"] if shell else [])
    checked = validated(Parameters, parameters, "parameter")
    profile = load_profile(checked.profile)
    warnings.filterwarnings("ignore", "IProgress not found")  # our progress bars are plain text
    use_book_style()
    exports.counts.clear()
    torch.manual_seed(0)
    if profile.is_rehearsal:
        say(f"> **{REHEARSAL_NOTE}**")
    return Chapter(checked, profile, Store(stored_only=bool(os.environ.get(STORED_ONLY))))
