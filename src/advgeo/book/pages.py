"""From a committed notebook or prose page to what Jupyter Book renders."""

import copy
import re
from collections.abc import Collection
from pathlib import PurePosixPath

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from advgeo.book.export import LINK

FORMATS = {".pdf": "PDF", ".csv": "CSV", ".tex": "LaTeX"}
REMAKE = '<a class="export" href="#remaking-this-page">Remake</a>'
REMAKING = """## Remaking this page

<a href="../exports/{name}/{name}.ipynb" download>Download the notebook</a>, and
[install advgeo](../book/rerunning.md#install) with its `book` extra. Then this runs it, and writes
every figure and table of the page into the folder `remade`:

```console
$ ADVGEO_EXPORT=remade papermill {name}.ipynb out.ipynb
```

It reads [stored records](../book/results.md), which name their settings, commit and hardware.
"""


def for_the_site(notebook: NotebookNode, name: str, left_out: Collection[str]) -> NotebookNode:
    """The chapter with descriptions on its pictures, links to its exports, and none to pages
    that are `left_out`."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = unlinked(cell.source, left_out)
        for output in cell.get("outputs", []):
            notes = output.get("metadata", {})
            # MyST-NB reads a description from the cell, and `show` can only reach the output.
            if alt := notes.get("image/png", {}).get("alt"):
                cell.metadata["mystnb"] = {"image": {"alt": alt}}
            if text := output.get("data", {}).get("text/markdown"):
                links = [_download(name, file) for file in notes.get("exports", [])]
                links += [REMAKE] if links else []
                output.data["text/markdown"] = " ".join([unlinked(text, left_out), *links])
    notebook.cells.append(new_markdown_cell(REMAKING.format(name=name), id="remaking"))
    return notebook


def unlinked(text: str, left_out: Collection[str]) -> str:
    """Markdown in which each link to one of those pages is plain text."""
    names = {PurePosixPath(page).name for page in left_out}

    def replaced(link: re.Match) -> str:
        return link[1] if PurePosixPath(link[2]).stem in names else link[0]

    return LINK.sub(replaced, text)


def _download(chapter: str, file: str) -> str:
    path = f"../exports/{chapter}/{file}"
    label = FORMATS[PurePosixPath(file).suffix]
    return f'<a class="export" href="{path}" download="{chapter}-{file}">{label}</a>'
