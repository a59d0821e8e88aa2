"""Run the chapters with papermill, and render them with Jupyter Book."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import jupytext
import nbformat
import papermill
import yaml
from joblib import Parallel, cpu_count, delayed
from nbformat import NotebookNode
from traitlets.config import Config

from advgeo.book.chapter import REHEARSAL_NOTE, STORED_ONLY
from advgeo.book.export import EXPORT
from advgeo.book.notebooks import chapter_sources, contents, cover_of, left_out, published_form
from advgeo.book.pages import for_the_site, unlinked
from advgeo.device import default_device
from advgeo.files import atomic_path
from advgeo.studies.folders import PROJECT
from advgeo.studies.planning import get_ready
from advgeo.studies.profile import PUBLISHED, load_profile
from advgeo.studies.registry import chosen_studies
from advgeo.studies.store import Store

# Records are computed before the chapters run, so a cell that takes longer has hung.
PUBLISHED_CELL_SECONDS, OTHER_CELL_SECONDS = 600, 3 * 3600
COVER = "book/static/cover.png"
MOST_PROCESSES = 4  # each holds its own PyTorch, and about a gigabyte


def build_book(profile: str, out: Path, publish: bool = False) -> Path:
    """Build `out`/PROFILE/html. With `publish`, also rewrite the committed notebooks."""
    settings = load_profile(profile)
    folder = out.resolve() / settings.name
    source, html = folder / "source", folder / "html"
    published = profile == PUBLISHED
    light = (published or settings.is_light) and default_device().type == "cpu"
    processes = min(cpu_count(), MOST_PROCESSES) if light else 1
    if not published:
        _compute_records(profile, processes)
    for stale in source, html:
        if stale.exists():
            shutil.rmtree(stale)
    shutil.copytree(PROJECT / "book", source / "book")
    config = yaml.safe_load((PROJECT / "_config.yml").read_text(encoding="utf-8"))
    config["html"] = {"announcement": REHEARSAL_NOTE * settings.is_rehearsal}
    (source / "_config.yml").write_text(yaml.safe_dump(config), encoding="utf-8")
    (source / "_toc.yml").write_text(yaml.safe_dump(contents(settings)), encoding="utf-8")
    for prose in (source / "book").glob("*.md"):
        prose.write_text(unlinked(prose.read_text("utf-8"), left_out(settings)), "utf-8")

    chapters = chapter_sources(settings)
    seconds = PUBLISHED_CELL_SECONDS if published else OTHER_CELL_SECONDS
    notebooks = Parallel(min(processes, len(chapters)), batch_size=1)(
        delayed(_executed)(chapter, profile, source / "exports" / chapter.stem, seconds)
        for chapter in chapters
    )
    for chapter, notebook in zip(chapters, map(published_form, notebooks), strict=True):
        _write(notebook, source / "exports" / chapter.stem / f"{chapter.stem}.ipynb")
        page = for_the_site(notebook, chapter.stem, left_out(settings))
        _write(page, source / "notebooks" / f"{chapter.stem}.ipynb")
        if cover := cover_of(notebook):
            (source / COVER).write_bytes(cover)

    render = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    render += [str(source), "--warningiserror", "--keep-going", "-q"]
    # Faults go to stderr. Its stdout names a folder that is about to move.
    if subprocess.run(render, stdout=subprocess.DEVNULL).returncode:
        raise ValueError("Jupyter Book reported the faults above.")
    (source / "_build" / "html").rename(html)
    (source / "exports").rename(html / "exports")
    if publish:
        for chapter in chapters:
            executed = html / "exports" / chapter.stem / f"{chapter.stem}.ipynb"
            shutil.copyfile(executed, chapter.with_suffix(".ipynb"))
        shutil.copyfile(source / COVER, PROJECT / COVER)
    return html


def _compute_records(profile: str, processes: int) -> None:
    store = Store()
    studies = chosen_studies(profile, None, store).values()
    stages = [stage for study in studies for stage in study.stages()]
    get_ready(store.missing(stages))
    # Every other process starts from the end, where the longest chain of stages is.
    orders = [stages[:: (-1) ** number] for number in range(processes)]
    Parallel(processes)(delayed(store.ensure)(order) for order in orders)


def _executed(chapter: Path, profile: str, exports: Path, seconds: int) -> NotebookNode:
    published = profile == PUBLISHED
    parameters = {} if published else {"profile": profile}
    # The published book is made of stored results; other profiles compute what they lack.
    environment = {STORED_ONLY: "1" if published else "", EXPORT: str(exports)}
    print(f"Running {chapter.stem}", file=sys.stderr, flush=True)
    try:
        with mock.patch.dict(os.environ, environment):
            return papermill.execute_notebook(
                jupytext.read(chapter),
                None,
                parameters,
                progress_bar=False,
                execution_timeout=seconds,
                stderr_file=sys.stderr,
                config=Config(KernelManager={"transport_encryption": "auto"}),
            )
    except papermill.PapermillExecutionError as error:
        raise ValueError(f"Chapter {chapter.stem} failed: {error.ename}: {error.evalue}") from None
    except TimeoutError:
        raise ValueError(
            f"Chapter {chapter.stem} failed: a cell ran for over {seconds} s."
        ) from None


def _write(notebook: NotebookNode, path: Path) -> None:
    with atomic_path(path) as scratch:
        nbformat.write(notebook, scratch)
