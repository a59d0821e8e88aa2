"""The files in a hardening's folder, which always belong to one set of images and settings."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from advgeo.attacks import OMPGD
from advgeo.data.images import as_floats
from advgeo.data.own import OwnImages
from advgeo.files import atomic_path
from advgeo.harden.results import Hardened
from advgeo.models.loading import save_described
from advgeo.studies.dmat.study import TABLE_5, DmatStudy
from advgeo.studies.stage import digest

FORMAT_VERSION = 1
SHOWN_IMAGES = 12


def earlier_methods(study: DmatStudy, folder: Path) -> list[str]:
    """The methods that the folder holds already, if for the same images and settings."""
    summary = _summary_in(folder)
    return summary["methods"] if summary.get("run") == _key_of(study) else []


def write(found: Hardened, study: DmatStudy, data: OwnImages, folder: Path) -> None:
    from torchvision.utils import save_image  # slow to import

    _set_aside_other_run(study, folder)
    stage = study.manifold.projector.generator
    about = {
        "format": FORMAT_VERSION,
        "run": _key_of(study),
        "methods": list(found.models),
        "classes": found.classes,
        "size": stage.image_size,
        "budgets": found.budgets,
        "checks": found.checks.to_dict("index"),
    }
    # First, so that whatever else is here has a summary that says whose it is.
    with atomic_path(folder / "summary.json") as scratch:
        scratch.write_text(json.dumps(about, indent=1) + "\n", encoding="utf-8")

    body = {"architecture": study.settings.architecture, "widths": study.settings.widths}
    header = {"classes": found.classes, "size": stage.image_size} | ({} if study.network else body)
    for name, model in found.models.items():
        save_described(model, folder / f"{name}.safetensors", **header)

    files = [
        {"file": path.relative_to(data.root).as_posix(), "split": split}
        for split, rows in data.files.items()
        for path, _ in rows
    ]
    for name, frame in ("table5.csv", found.table), ("split.csv", pd.DataFrame(files)):
        with atomic_path(folder / name) as scratch:
            frame.to_csv(scratch, index=False, errors="backslashreplace")

    x, y, w = study.manifold.projected.data(study.store, "test", SHOWN_IMAGES)
    x = x[:]
    attack = OMPGD(stage.load(study.store).cpu(), found.budgets["OM-PGD"], seed=0)
    originals = as_floats(stage.natural("test")[0][:SHOWN_IMAGES])
    sheet = torch.cat([originals, x, attack(found.models["AT"], x, y, w).inputs])
    with atomic_path(folder / "projections.png") as scratch:
        save_image(sheet, scratch, nrow=len(x))


def _set_aside_other_run(study: DmatStudy, folder: Path) -> None:
    summary = _summary_in(folder)
    if not summary or summary["run"] == _key_of(study):
        return
    aside = Path(tempfile.mkdtemp(prefix="earlier-", dir=folder))
    weights = [f"{name}.safetensors" for name in summary["methods"]]
    for name in *weights, "table5.csv", "split.csv", "projections.png", "summary.json":
        if (folder / name).exists():
            (folder / name).rename(aside / name)
    print(f"The results for other images or settings have moved to {aside}.", file=sys.stderr)


def _summary_in(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    return json.loads(path.read_bytes()) if path.exists() else {}


def _key_of(study: DmatStudy) -> str:
    return digest([stage.key for stage in study.stages_of(TABLE_5)])[:16]
