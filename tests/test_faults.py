"""Kills, damaged files and chapters that fail."""

import json
import os
import subprocess
import sys

import pytest
import torch

from advgeo.book import build
from advgeo.studies.record import Record
from advgeo.training import Recipe, train

TINY = """
base = "quick"
[om_imagenet]
typical_latents = 20
architecture = { widths = [8, 8], style_size = 4, mapping_layers = 1 }
gan = { rounds = 10, steps = 3 }
encoder = { widths = [8, 8], rounds = 10, steps = 5 }
descent.steps = 3
[dmat]
widths = [8]
train_eta = 0.1
train_samples = 100
recipe.epochs = 8
"""
# One import, then a fork for each attempt. Each lives a little longer, so the work does end.
KILLER = """
import os, random, signal, sys, time
from pathlib import Path
import torch._dynamo, torchvision
from advgeo.data import bundled_mnist
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import dmat_study
from advgeo.studies.store import Store

folder, rng = Path(sys.argv[1]), random.Random(0)
bundled_mnist("train")

def work(cache):
    study = dmat_study(load_profile(folder / "tiny.toml"), Store(folder / "none", folder / cache))
    study.store.ensure([study.defended("DMAT")])

for kills in range(1000):
    if (child := os.fork()) == 0:
        work("killed")
        os._exit(0)
    time.sleep(rng.uniform(0.1, 0.4 + 0.02 * kills))
    os.kill(child, signal.SIGKILL)
    if (status := os.waitpid(child, 0)[1]) != signal.SIGKILL:
        break
work("unbroken")
print([kills, status])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_gan_encoder_projection_and_dmat_killed_at_random_end_as_an_unbroken_run_does(tmp_path):
    (tmp_path / "tiny.toml").write_text(TINY)
    alone = os.environ | {"OMP_NUM_THREADS": "1", "ADVGEO_DEVICE": "cpu"}
    run = subprocess.run([sys.executable, "-c", KILLER, tmp_path], env=alone, capture_output=True)
    kills, status = json.loads(run.stdout)
    assert (kills > 0, status) == (True, 0), run.stderr.decode()[-2000:]
    paths = list((tmp_path / "unbroken").glob("*/*.json"))
    assert len(paths) == 4
    for path in paths:
        again = tmp_path / "killed" / path.parent.name / path.name
        torch.testing.assert_close(*(Record.read(p).weights for p in (path, again)), atol=0, rtol=0)


def test_a_truncated_checkpoint_is_named_and_kept(tmp_path):
    data, path = (torch.rand(8, 3), torch.zeros(8, dtype=torch.long)), tmp_path / "run.pt"
    train(torch.nn.Linear(3, 2), data, Recipe(1, 4, 0.1), checkpoint=path)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match=r"run\.pt is not a whole checkpoint"):
        train(torch.nn.Linear(3, 2), data, Recipe(1, 4, 0.1), checkpoint=path)
    assert path.stat().st_size == 300


@pytest.mark.parametrize(
    ("cell", "cause"), [("1 / 0", "ZeroDivisionError"), ("while True: pass", "ran for over 2 s")]
)
def test_a_cell_that_raises_or_hangs_fails_the_build_and_leaves_no_old_page(
    tmp_path, monkeypatch, cell, cause
):
    header = (build.PROJECT / "notebooks" / "fim.py").read_text("utf-8").partition("# %%")[0]
    (tmp_path / "broken.py").write_text(f"{header}# %%\n{cell}\n", encoding="utf-8")
    monkeypatch.setattr(build, "chapter_sources", lambda _: [tmp_path / "broken.py"])
    monkeypatch.setattr(build, "PUBLISHED_CELL_SECONDS", 2)
    old = tmp_path / "standard" / "html" / "index.html"
    old.parent.mkdir(parents=True)
    old.touch()
    with pytest.raises(ValueError, match=f"Chapter broken failed.*{cause}"):
        build.build_book("standard", tmp_path)
    assert not old.exists()
