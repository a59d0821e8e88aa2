import re
import shutil
import subprocess
import sys

import jupytext
import nbformat
import papermill
import pytest

from advgeo.book.chapter import STORED_ONLY
from advgeo.book.notebooks import chapter_sources
from advgeo.studies.folders import PROJECT
from advgeo.studies.profile import load_profile


def faults_of_pair(source):
    """What keeps a committed notebook from being its source, run from top to bottom.

    nbval passes a notebook that never ran, and `jupytext --diff` a pair that differs.
    """
    twin = source.with_suffix(".ipynb")
    if not twin.exists():
        return [f"{twin.name} is missing"]
    written, executed = jupytext.read(source), nbformat.read(twin, as_version=4)
    faults = []
    if _inputs(written) != _inputs(executed):
        faults.append(f"{twin.name} is out of step with {source.name}")
    counts = [cell.execution_count for cell in executed.cells if cell.cell_type == "code"]
    if counts != list(range(1, len(counts) + 1)):
        faults.append(f"{twin.name} was not executed from top to bottom")
    return faults


def _inputs(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags")) for cell in notebook.cells]


@pytest.mark.parametrize("source", chapter_sources(load_profile()), ids=lambda source: source.stem)
def test_each_committed_notebook_is_its_source_executed(source):
    assert faults_of_pair(source) == []


def test_the_quick_book_runs_every_chapter():
    sources = set((PROJECT / "notebooks").glob("*.py")) - {PROJECT / "notebooks" / "conftest.py"}
    assert set(chapter_sources(load_profile("quick"))) == sources


@pytest.fixture
def pair(tmp_path):
    for suffix in ".py", ".ipynb":
        shutil.copy(PROJECT / "notebooks" / f"opp{suffix}", tmp_path)
    return tmp_path / "opp.py", tmp_path / "opp.ipynb"


def test_a_notebook_that_never_ran_is_caught(pair):
    jupytext.write(jupytext.read(pair[0]), pair[1])
    assert faults_of_pair(pair[0]) == ["opp.ipynb was not executed from top to bottom"]


def test_a_pair_out_of_step_is_caught(pair):
    pair[0].write_bytes(pair[0].read_bytes().replace(b"epsilon = 0.3", b"epsilon = 0.2"))
    assert faults_of_pair(pair[0]) == ["opp.ipynb is out of step with opp.py"]


def test_a_changed_number_in_a_table_is_caught(pair):
    notebook = nbformat.read(pair[1], as_version=4)
    outputs = [output.get("data", {}) for c in notebook.cells for output in c.get("outputs", [])]
    table = next(data for data in outputs if "text/html" in data)
    table["text/html"] = re.sub(r"<td>9", "<td>8", table["text/html"], count=1)
    nbformat.write(notebook, pair[1])
    shutil.copy(PROJECT / "notebooks" / "conftest.py", pair[1].parent)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", pair[1].name]
    run = subprocess.run(command, cwd=pair[1].parent, capture_output=True, text=True)
    assert "mismatch 'text/html'" in run.stdout
    assert " 1 failed" in run.stdout


def rerun_ossa(**parameters):
    return papermill.execute_notebook(PROJECT / "notebooks" / "ossa.ipynb", None, parameters)


def test_another_budget_on_the_grid_computes_nothing(monkeypatch):
    monkeypatch.setenv(STORED_ONLY, "1")
    assert "Fooling ratio in % at ε = 0.2." in str(rerun_ossa(epsilon="1/5"))


def test_a_misspelt_parameter_stops_the_first_cell():
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'epsilon'") as caught:
        rerun_ossa(epsilom=0.2)
    assert caught.value.exec_count == 3
