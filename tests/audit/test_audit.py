import json
import math
import shlex
import shutil
from html.parser import HTMLParser

import pytest
import torch
from PIL import Image
from torch import nn
from torchvision.transforms.functional import to_tensor

from advgeo.audit import audit
from advgeo.cli import main

OWN = {"size": 8, "classes": ["light", "dark"], "progress": False}
BRIEF = OWN | {"attacks": ["PGD"], "steps": 8, "without": ["curve", "fisher", "masking"]}
NET = """
from torch import nn
def build():
    return nn.Sequential(nn.Flatten(), nn.Linear(192, 2))
def leaves():
    raise SystemExit(0)
def broken():
    raise KeyError("of the user's own")
"""


class Rounding(nn.Module):
    def forward(self, x):
        return (255 * x).round() / 255


def test_every_figure_of_a_linear_model_is_its_closed_form(brightness, photos, tmp_path):
    found = audit(brightness, photos, tmp_path / "r.html", steps=8, **OWN)
    saved = json.loads((tmp_path / "r.json").read_text(), parse_constant=pytest.fail)
    levels = [int(image["file"][-7:-4]) for image in saved["images"]]
    assert (saved["format"], saved["folders"]) == (1, {"dark": 1, "light": 0})
    assert saved["accuracy"]["clean"]["accuracy"] == pytest.approx(6 / 7)
    for name in "PGD", "APGD":
        assert saved["accuracy"][name]["accuracy"] == pytest.approx(4 / 7)
    assert len(saved["accuracy"]) == 11
    assert saved["accuracy"]["worst"]["accuracy"] == pytest.approx(
        found.per_image()[list(found.attacks)].all(axis=1).mean()
    )
    for level, image in zip(levels, saved["images"], strict=True):
        distance = abs(level - 127.5)
        if level == 140 or distance > 16:
            assert image["budget"] == (0 if level == 140 else None)
        else:
            assert 255 * image["budget"] == pytest.approx(distance, abs=0.02)
        p = 1 / (1 + math.exp(-2 * distance / 255))
        assert image["eigenvalues"] == pytest.approx([p * (1 - p) * 4 / 192], rel=1e-3)
    assert {found.files[each.row] for each in found.fragile[:2]} == {
        "dark/126.png",
        "light/129.png",
    }
    assert all(check["passes"] for check in saved["checks"].values())


def test_a_flat_folder_is_scored_against_the_predictions(brightness, photos):
    found = audit(brightness, photos / "dark", **BRIEF | {"classes": None})
    assert found.to_frame()["accuracy"].tolist() == [1, 0.75, 0.75]


def test_a_mapping_of_classes_is_read_by_its_indices(brightness, photos):
    indices = {"dark": 1, "light": 0}
    assert audit(brightness, photos, **BRIEF | {"classes": indices}).folders == indices


def test_a_limit_samples_from_all_classes(brightness, photos):
    samples = [audit(brightness, photos, limit=2, seed=seed, **BRIEF).files for seed in range(4)]
    assert {len(files) for files in samples} == {2}
    assert {file.partition("/")[0] for files in samples for file in files} == {"dark", "light"}


def test_masked_gradients_fail_the_gate_that_they_would_pass(brightness, photos, tmp_path):
    options = BRIEF | {"without": ["curve"], "fail_under": {"PGD": 0.5}}
    assert audit(brightness, photos, **options).failures == []
    found = audit(nn.Sequential(Rounding(), brightness), photos, tmp_path / "r.html", **options)
    assert found.to_frame()["accuracy"]["PGD"] > 0.5
    assert "No gradient is zero" in found.failures[-1]
    assert "Do not believe" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_names_stay_text_and_the_page_needs_no_other_file(brightness, photos, tmp_path):
    hostile = "<i onclick='x'>$&{{7*7}}"
    (photos / "dark").rename(photos / hostile)
    (photos / "light" / "129.png").rename(photos / "light" / "<script>.png")
    (photos / "<u>.txt").touch()
    options = BRIEF | {"classes": ["light", hostile], "without": ["masking"]}
    audit(brightness, photos, tmp_path / "r.html", **options)

    tags, text, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), text.append
    parser.feed((tmp_path / "r.html").read_text(encoding="utf-8"))
    attributes = [pair for _, pairs in tags for pair in pairs]
    assert not {"script", "u", "link", "a"} & {name for name, _ in tags}
    assert "onclick" not in dict(attributes)
    assert {value[:10] for name, value in attributes if name == "src"} == {"data:image"}
    assert {hostile, "light/<script>.png", "<u>.txt"} <= set(text)
    assert str(tmp_path) not in "".join(text) + (tmp_path / "r.json").read_text()


def test_every_corrupt_file_is_named_before_the_model_loads(photos):
    (photos / "dark" / "empty.JPG").touch()
    (photos / "light" / "cut.png").write_bytes((photos / "light" / "129.png").read_bytes()[:45])
    with pytest.raises(ValueError, match=r"(?s)empty\.JPG.*cut\.png"):
        audit("no_such_module:build", photos)


def test_only_a_report_is_overwritten(brightness, photos, tmp_path):
    for _ in range(2):
        audit(brightness, photos, tmp_path / "r.html", **BRIEF)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ValueError, match=r"config\.json exists and is no audit's report"):
        audit(brightness, photos, tmp_path / "config.html", **BRIEF)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epsilon": 8}, "you may mean 8/255"),
        ({"attacks": "PGD Frog"}, "'Frog' is not one of PGD, APGD"),
        ({"budgets": "Fog=0.1"}, "Fog must be among the attacks"),
        ({"fail_under": "PGD=40"}, "less than or equal to 1"),
        ({"fail_under": "PGD=0,4"}, "with a decimal point"),
        ({"epsilom": 0.1}, "epsilom"),
        ({"classes": None}, "Give --classes"),
        ({"classes": ["light", "dark", "dim"]}, "2 outputs, for 3 class names"),
        ({"size": None}, "Give the size"),
        ({"size": 9}, r"fails on images of shape \(3, 9, 9\)"),
        ({"mean": 120, "std": 60}, "Divide yours by 255"),
        ({"attacks": "Fog", "budgets": "Fog=128"}, "you may mean 128/255"),
        ({"weights": ""}, "no weights file"),
        ({"classes": {"light", "dark"}}, "a set has no order"),
        ({"size": None, "transform": lambda picture: picture}, "add ToTensor"),
        ({"size": None, "transform": lambda _: -torch.ones(3, 8, 8)}, "as mean and std"),
        ({"mean": [0.5]}, "both mean and std"),
    ],
)
def test_mistakes_are_named(brightness, photos, options, message):
    with pytest.raises(ValueError, match=message):
        audit(brightness, photos, **BRIEF | options)


@pytest.mark.parametrize(
    ("function", "gate", "code"),
    [
        ("build", "pgd=0.57", 0),
        ("build", "PGD=0.58", 1),
        ("build", "PDG=1", 2),
        ("broken", "PGD=1", 2),
        ("leaves", "PGD=1", 2),
        ("build", "''", 2),
    ],
)
def test_a_failed_gate_has_its_own_exit_code(brightness, photos, monkeypatch, function, gate, code):
    monkeypatch.chdir(photos.parent)
    monkeypatch.syspath_prepend(photos.parent)
    (photos.parent / "net.py").write_text(NET)
    (photos.parent / "names.txt").write_bytes(b"\xef\xbb\xbflight \r\ndark\r\n\r\n")
    torch.save(brightness.state_dict(), "net.pt")
    command = f"""audit --model net.py:{function} --weights net.pt --size 8 --classes names.txt
        --images photos --attacks PGD --steps 8 --without curve fisher --fail-under {gate}"""
    assert main(shlex.split(command)) == code
    assert (photos.parent / "report.json").exists() == (code < 2)


def test_splits_and_loose_images_are_not_taken_for_classes(brightness, photos):
    shutil.copy(photos / "dark" / "100.png", photos / "loose.png")
    with pytest.raises(ValueError, match=r"loose images too, such as 'loose\.png'"):
        audit(brightness, photos, **BRIEF)
    (photos / "loose.png").unlink()
    (photos / "dark").rename(photos / "train")
    (photos / "light").rename(photos / "Val")
    with pytest.raises(ValueError, match="are splits, not classes"):
        audit(brightness, photos, **BRIEF)


def test_what_systems_leave_in_folders_changes_nothing(brightness, photos):
    before = audit(brightness, photos, **BRIEF).per_image()
    for stray in ".DS_Store", "dark/._100.png", "dark/Thumbs.db", "__MACOSX/a.png", ".git/a.png":
        (photos / stray).parent.mkdir(exist_ok=True)
        (photos / stray).write_bytes(b"\0")
    (photos / "empty").mkdir()
    (photos / "dark" / "again").symlink_to(photos)
    found = audit(brightness, photos, **BRIEF)
    assert found.per_image().equals(before)
    assert found.ignored == []


def test_the_worst_case_counts_what_the_checks_break(brightness, photos):
    found = audit(brightness, photos, **BRIEF | {"without": ["curve", "fisher"]})
    found.measurements.columns["PGD, steps × 4"].fill_(False)
    assert found.to_frame()["accuracy"].tolist() == pytest.approx([6 / 7, 4 / 7, 0])


def test_a_transform_that_leaves_sizes_mixed_is_refused(brightness, photos):
    Image.new("L", (9, 8)).save(photos / "light" / "wide.png")
    with pytest.raises(ValueError, match=r"wide\.png \(3, 8, 9\)"):
        audit(brightness, photos, **BRIEF | {"size": None, "transform": to_tensor})
