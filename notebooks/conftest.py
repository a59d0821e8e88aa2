"""nbval reruns the committed notebooks as a fresh clone would: with no cache and no data."""

import os
import tempfile

from advgeo.book.chapter import STORED_ONLY

_empty = tempfile.TemporaryDirectory()
os.environ.update({STORED_ONLY: "1", "ADVGEO_CACHE": _empty.name, "ADVGEO_DATA": _empty.name})


def pytest_collectstart(collector):
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("stderr",)  # progress
