import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

from advgeo.audit import audit
from advgeo.cli import main
from advgeo.data.own import own_images
from advgeo.harden import harden
from advgeo.studies.dmat.models import Defended
from advgeo.studies.om_imagenet.editions import Projected

COLOURS = {"blue": (60, 60, 200), "green": (60, 200, 60), "red": (200, 60, 60)}
TINY = """
base = "quick"
[om_imagenet]
typical_latents = 100
architecture = { widths = [8, 8], style_size = 4, mapping_layers = 1 }
gan = { rounds = 1, steps = 2 }
encoder = { widths = [8, 8], rounds = 1, steps = 2 }
[dmat]
widths = [8]
known_steps = 2
unforeseen_steps = 1
apgd_steps = 1
recipe.learning_rate = 0.1
"""


class Wash(nn.Module):
    """Twelve flat latents: the colours of four corners."""

    def forward(self, w):
        return nn.functional.interpolate(w.view(-1, 3, 2, 2), 8, mode="bilinear").sigmoid()


class Signed(Wash):
    def forward(self, w):
        return 2 * super().forward(w) - 1


class Noisy(Wash):
    def forward(self, w):
        return super().forward(w + torch.randn_like(w))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home, rng = tmp_path_factory.mktemp("harden"), np.random.default_rng(0)
    (home / "tiny.toml").write_text(TINY)
    for name, colour in COLOURS.items():
        (home / "photos" / name).mkdir(parents=True)
        for number in range(20):
            pixels = (colour + rng.integers(-40, 40, (10, 12, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(home / "photos" / name / f"{number}.png")
    return home


def run(home, out="out", **options):
    given = {"generator": Wash(), "latent_shape": [12], "profile": home / "tiny.toml"}
    return harden(home / "photos", home / out, **given | options)


@pytest.fixture(scope="module")
def hardened(home):
    return run(home)


def test_a_generator_with_flat_latents_gives_models_that_read_the_originals(home, hardened):
    table = pd.read_csv(home / "out" / "table5.csv").set_index("method")
    clean = table.query("images == 'natural' and attack == 'Clean'")["accuracy"]
    assert clean.to_dict() == {"Normal": 1, "AT": 1, "DMAT": 1}
    assert table["attack"].nunique() == 11
    assert table.query("attack == 'OM-PGD'")["fitted"].tolist() == [True, True, False]
    assert json.loads((home / "out" / "summary.json").read_text())["budgets"] == hardened.budgets
    rows = np.asarray(Image.open(home / "out" / "projections.png"))[[5, 15], 5::10].astype(int)
    assert abs(rows[0] - rows[1]).max() < 50  # each projection has its original's colour


def test_an_audit_needs_nothing_but_the_weights_file(home, hardened):
    options = {"attacks": "OSSA", "without": "curve fisher masking", "progress": False}
    found = audit(str(home / "out" / "DMAT.safetensors"), home / "photos", **options)
    assert found.folders == {"blue": 0, "green": 1, "red": 2}
    assert found.to_frame()["accuracy"]["clean"] == 1


def test_a_killed_run_resumes_and_ends_where_a_whole_one_does(home, hardened, monkeypatch):
    compute = Defended.compute

    def killed_in_dmat(stage, *arguments):
        if stage.method == "DMAT":
            raise KeyboardInterrupt
        return compute(stage, *arguments)

    monkeypatch.setattr(Defended, "compute", killed_in_dmat)
    with pytest.raises(KeyboardInterrupt):
        run(home, "killed")
    trained = []
    monkeypatch.setattr(Defended, "compute", lambda *a: trained.append(a[0].method) or compute(*a))
    monkeypatch.setattr(Projected, "compute", pytest.fail)
    resumed = run(home, "killed")
    assert trained == ["DMAT"]
    weights = (found.models["DMAT"].state_dict() for found in (resumed, hardened))
    torch.testing.assert_close(*weights, atol=1e-3, rtol=0)


def test_a_method_is_added_and_other_settings_move_the_old_results_aside(home, hardened):
    out = shutil.copytree(home / "out", home / "again")
    assert list(run(home, "again", methods="TRADES").models) == ["Normal", "AT", "DMAT", "TRADES"]
    weights = (out / "TRADES.safetensors").read_bytes()
    run(home, "again", epsilon=0.01)
    assert not (out / "TRADES.safetensors").exists()
    assert next(out.glob("earlier-*/TRADES.safetensors")).read_bytes() == weights
    assert pd.read_csv(out / "split.csv")["split"].value_counts().tolist() == [48, 6, 6]


def test_an_edited_generator_is_not_resumed(home, hardened, monkeypatch):
    forward = Wash.forward
    monkeypatch.setattr(Wash, "forward", lambda self, w: 1 - forward(self, w))
    with pytest.raises(ValueError, match="gives other outputs"):
        run(home)


def test_the_command_trains_a_stylegan_and_the_users_network(home, monkeypatch):
    monkeypatch.chdir(home)
    monkeypatch.syspath_prepend(home)
    source = "from torch.nn import *\ndef build(): return Sequential(Flatten(), Linear(192, 3))"
    (home / "colour_net.py").write_text(source)
    command = "harden --images photos --out own --profile tiny.toml --model colour_net:build"
    assert main([*command.split(), "--methods", "om-at-fgsm", "--epsilon", "2/255"]) == 0
    summary = json.loads((home / "own" / "summary.json").read_text())
    assert summary["methods"] == ["Normal", "AT", "OM-AT-FGSM"]
    assert summary["budgets"]["PGD"] == 2 / 255
    options = {"attacks": "OSSA", "without": "curve fisher masking", "progress": False}
    found = audit("colour_net:build", "photos", weights="own/AT.safetensors", **options)
    assert found.classes.names == tuple(COLOURS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"generator": Signed()}, r"if it draws in \[-1, 1\]"),
        ({"generator": Noisy()}, "Freeze its noise"),
        ({"latent_shape": [7]}, r"latents of shape \(7,\)"),
        ({"latent_shape": None}, "--latent-shape"),
        ({"model": nn.Sequential(nn.Flatten(), nn.Linear(192, 5))}, "5 outputs.*blue, green, red"),
        ({"model": nn.Sequential(nn.Flatten(), nn.Linear(192, 3), nn.Softmax(1))}, "softmax"),
        ({"methods": ["DMT"]}, "'DMT' is not one of"),
        ({"out": "photos/out"}, "would become a class"),
        ({"out": "."}, "holds other files"),
    ],
)
def test_mistakes_are_named_before_any_work(home, options, message):
    with pytest.raises(ValueError, match=message):
        run(home, **{"out": "never"} | options)
    assert not (home / "never").exists()


def test_the_splits_share_no_image_and_follow_the_contents(home, tmp_path):
    copy = shutil.copytree(home / "photos", tmp_path / "moved")
    for path in list(copy.glob("*/*.png")):
        shutil.copy(path, path.with_stem(f"{path.stem} copy"))
    data = own_images(copy)
    contents = [path.read_bytes() for files in data.files.values() for path, _ in files]
    assert len(contents) == len(set(contents)) == 60
    assert [len(data.files[split]) for split in ("train", "validation", "test")] == [48, 6, 6]
    assert data == own_images(home / "photos")
    Image.new("RGB", (8, 8)).save(copy / "red" / "new.png")
    assert own_images(copy) != data


def test_one_image_in_two_classes_is_named(home, tmp_path):
    copy = shutil.copytree(home / "photos", tmp_path / "mixed")
    shutil.copy(copy / "blue" / "3.png", copy / "red" / "stray.png")
    with pytest.raises(ValueError, match=r"3\.png and .*stray\.png"):
        own_images(copy)
