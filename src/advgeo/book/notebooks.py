"""Chapters as files: name.py is the source, and name.ipynb its executed twin."""

import base64
import copy
from pathlib import Path
from typing import Any

import nbformat
import yaml
from nbformat import NotebookNode

from advgeo.studies.folders import PROJECT
from advgeo.studies.profile import Profile

OPTIONAL_PAGES = {
    "probes": ("notebooks/probes",),
    "cifar10": ("notebooks/cifar10",),
    "om_imagenet": ("notebooks/om_imagenet", "book/om-imagenet-data"),
    "dmat": ("notebooks/dmat", "notebooks/trades_dmat"),
    "bridge": ("notebooks/bridge",),
}


def left_out(profile: Profile) -> list[str]:
    """The pages of the studies that a profile's book does not read."""
    absent = [pages for study, pages in OPTIONAL_PAGES.items() if study not in profile.studies]
    return [page for pages in absent for page in pages]


def contents(profile: Profile) -> dict[str, Any]:
    """`_toc.yml`, without the pages that `profile` leaves out."""
    toc = yaml.safe_load((PROJECT / "_toc.yml").read_text(encoding="utf-8"))
    absent = left_out(profile)
    for part in toc["parts"]:
        part["chapters"] = [page for page in part["chapters"] if page["file"] not in absent]
    return toc | {"parts": [part for part in toc["parts"] if part["chapters"]]}


def chapter_sources(profile: Profile) -> list[Path]:
    """The source of each chapter of a profile's book, in reading order."""
    pages = [page["file"] for part in contents(profile)["parts"] for page in part["chapters"]]
    return [PROJECT / f"{page}.py" for page in pages if page.startswith("notebooks/")]


def published_form(executed: NotebookNode) -> NotebookNode:
    """The notebook without what changes from run to run: timings, progress and random ids."""
    notebook = copy.deepcopy(executed)
    notebook.metadata = {name: notebook.metadata[name] for name in ("jupytext", "kernelspec")}
    notebook.metadata["language_info"] = {"name": "python", "pygments_lexer": "ipython3"}
    for number, cell in enumerate(notebook.cells):
        cell.id = f"cell-{number}"
        cell.metadata = {"tags": tags} if (tags := cell.metadata.get("tags")) else {}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    return nbformat.from_dict(notebook)


def cover_of(notebook: NotebookNode) -> bytes | None:
    """The picture in the cell tagged `cover`, which the README and the first page show."""
    cells = [cell for cell in notebook.cells if "cover" in cell.metadata.get("tags", [])]
    return base64.b64decode(cells[0].outputs[0].data["image/png"]) if cells else None
