"""The audit, from a user's arguments to its files."""

import hashlib
import json
import random
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from advgeo.amounts import validated
from advgeo.audit.classes import Classes, read_classes
from advgeo.audit.findings import KIND, Audit
from advgeo.audit.measure import measure
from advgeo.audit.page import render
from advgeo.audit.plan import CLEAN, Plan
from advgeo.audit.preprocessing import Prepare, Preprocessing, Target
from advgeo.audit.targets import load_target
from advgeo.data.images import as_floats, check_readable, read_with
from advgeo.data.listing import list_images
from advgeo.device import default_device, describe, device_of
from advgeo.files import atomic_path
from advgeo.studies.profile import PUBLISHED
from advgeo.subject import logits_of


def audit(
    model: str | Path | nn.Module,
    images: str | Path,
    out: str | Path | None = None,
    *,
    weights: str | Path | None = None,
    classes: str | Path | Sequence[str] | Mapping[str, int] | None = None,
    size: int | None = None,
    grey: bool = False,
    mean: Sequence[float] | None = None,
    std: Sequence[float] | None = None,
    transform: Prepare | None = None,
    profile: str = PUBLISHED,
    progress: bool = True,
    **options: Any,
) -> Audit:
    """Attack `model` on a folder of `images`, and write the page `out` with JSON beside it.

    `model` is a module, which stays on its device, or one of `timm:NAME`, `torchvision:NAME`,
    `book:NAME`, `module:function` and a file from `harden`. Your own network needs a `size`, or a
    `transform` from a PIL image to a tensor in [0, 1].

    The `options` are `attacks`, `epsilon`, `budgets`, `steps`, `limit`, `without`, `fail_under`
    and `seed`. They and the other arguments mean what the command's do.
    """
    started, plan = time.perf_counter(), validated(Plan, options)
    expected = {"size": size, "grey": grey, "mean": mean, "std": std, "transform": transform}
    preprocessing = validated(Preprocessing, expected)
    page = None if out is None else _checked_page(Path(out).expanduser())
    listing = list_images(images)
    if CLEAN in plan.fail_under and not listing.folders:
        raise ValueError(f"{images} has no class folders, so there is no clean accuracy to demand.")
    count = min(plan.limit or len(listing.images), len(listing.images))
    files = sorted(random.Random(plan.seed).sample(listing.images, count))
    paths = [listing.root / file for file in files]
    check_readable(paths, preprocessing.checked_transform)

    given = None if classes is None else read_classes(classes)
    target = load_target(model, weights, given, preprocessing, profile)
    target.network.to(device_of(model) if isinstance(model, nn.Module) else default_device())

    def read(rows: slice) -> Tensor:
        return as_floats(read_with(target.prepare, paths[rows]))

    first = read(slice(1))
    attacks = plan.scored(first[0, 0].numel())
    known = _checked_classes(target, first, needed=bool(listing.folders))
    folders = known.indices_of(listing.folders)
    labels = torch.tensor([folders[file.parts[0]] for file in files]) if folders else None
    listing.mention_ignored()

    found = Audit(
        model=type(model).__name__ if isinstance(model, nn.Module) else str(model),
        weights=None if weights is None else _identified(Path(weights).expanduser()),
        preprocessing=target.preprocessing,
        classes=known,
        folders=folders,
        files=[file.as_posix() for file in files],
        ignored=[file.as_posix() for file in listing.ignored],
        available=len(listing.images),
        plan=plan,
        attacks=attacks,
        measurements=measure(
            target.network, read, count, labels, attacks, first.numel(), plan, progress
        ),
        hardware=describe(device_of(target.network)),
        seconds=time.perf_counter() - started,
    )
    if page:
        for path, content in (page.with_suffix(".json"), Audit.to_json), (page, render):
            with atomic_path(path) as scratch:
                scratch.write_text(content(found), encoding="utf-8", errors="backslashreplace")
    return found


def _identified(weights: Path) -> dict[str, str]:
    with weights.open("rb") as file:
        return {"file": weights.name, "sha256": hashlib.file_digest(file, "sha256").hexdigest()}


def _checked_classes(target: Target, sample: Tensor, needed: bool) -> Classes:
    try:
        outputs = logits_of(target.network, sample).shape[1]
    except RuntimeError as error:
        raise ValueError(
            f"The model fails on images of shape {tuple(sample.shape[1:])}. Check --size and "
            f"--grey. It said: {error}"
        ) from None
    if target.classes is None and needed:
        raise ValueError(
            f"The folders cannot be matched to the model's {outputs} outputs. Give --classes: "
            "their names in order, a file with one name on each line, or `imagenet`."
        )
    classes = target.classes or Classes(tuple(f"output {index}" for index in range(outputs)))
    if len(classes.names) != outputs:
        raise ValueError(f"The model has {outputs} outputs, for {len(classes.names)} class names.")
    return classes


def _checked_page(page: Path) -> Path:
    """Find out now, not in an hour, that the report cannot be written or would destroy a file."""
    if page.suffix.lower() not in (".html", ".htm") or page.is_dir():
        raise ValueError(f"The report must be a file that ends in .html, not {page}.")
    try:
        page.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=page.parent).close()
        for path in page, page.with_suffix(".json"):
            if path.exists() and path.stat().st_size and not _is_a_report(path):
                raise ValueError(f"{path} exists and is no audit's report. Choose another name.")
    except OSError as error:
        raise ValueError(f"The report cannot be written to {page}: {error}") from None
    return page


def _is_a_report(path: Path) -> bool:
    with path.open("rb") as file:
        return json.dumps(KIND).encode() in file.read(500)
