import doctest
import re

import pytest

from advgeo.studies.folders import PROJECT


@pytest.mark.parametrize("page", ["api", "extending"])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ADVGEO_DEVICE", "cpu")
    outcome = doctest.testfile(str(PROJECT / "book" / f"{page}.md"), False, encoding="utf-8")
    assert outcome.attempted > 10
    assert outcome.failed == 0


def test_each_name_of_the_reference_has_an_example():
    entries = re.split(
        r"\.\. auto(?:class|function)::", (PROJECT / "book/api.md").read_text("utf-8")
    )
    assert [entry.split()[0] for entry in entries[1:] if ">>>" not in entry] == []
