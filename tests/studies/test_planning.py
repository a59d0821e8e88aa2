import pytest
from PIL import Image

from advgeo import distributed
from advgeo.cli import main
from advgeo.data.mixed10 import MIXED10
from advgeo.studies.planning import costs, get_ready, speeds
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import STUDIES
from advgeo.studies.store import Store


@pytest.fixture(autouse=True)
def _a_millisecond_a_pass_and_no_data(monkeypatch, tmp_path):
    monkeypatch.setenv("ADVGEO_DATA", str(tmp_path / "data"))
    for name in "training", "attacking", "drawing", "comparing", "playing":
        monkeypatch.setattr(speeds, name, lambda *_: 1e-3)


def test_a_dry_run_lists_stages_and_missing_data_and_writes_nothing(capsys, tmp_path):
    assert main(["run", "--profile=paper", "--dry-run", "--study=probes", "--study=dmat"]) == 0
    out = capsys.readouterr().out
    assert "done  mnist LeNet, Q identity, seed 0" in out
    assert "6.9 hours  mixed10 generator" in out  # 25 million images
    assert "ImageNet is missing" in out
    assert list(tmp_path.iterdir()) == []


def test_dmat_costs_two_updates_and_ten_attack_steps_an_image():
    stage = STUDIES["dmat"](load_profile(), Store()).defended("DMAT")
    passes = 2 + 5 + 5.5 * 2  # a latent step runs the generator too, and half a pass draws the end
    assert costs.seconds_for(stage) == pytest.approx(20 * 11_700 * passes / 1000)


def test_a_run_without_imagenet_stops_before_it_trains_anything(capsys, tmp_path):
    assert main(["run", "--profile=paper"]) == 2
    assert "ImageNet is missing" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def stand_in(root, damaged=None):
    for name in " ".join(MIXED10.values()).split():
        (folder := root / "data/imagenet/train" / name).mkdir(parents=True)
        for number in range(2):
            Image.new("RGB", (4, 4)).save(folder / f"{name}_{number}.JPEG")
    for path in root.glob(f"data/imagenet/train/*/*_{damaged}.JPEG"):
        path.write_bytes(path.read_bytes()[:20])


def test_half_of_imagenet_does_not_pass_for_it(capsys, tmp_path):
    stand_in(tmp_path)
    assert main(["run", "--profile=paper"]) == 2
    assert "ImageNet is missing or incomplete" in capsys.readouterr().err


def test_a_damaged_image_stops_a_run_before_it_trains(capsys, tmp_path):
    stand_in(tmp_path, damaged=1)
    (tmp_path / "mine.toml").write_text('base = "quick"\nom_imagenet.dataset = "mixed10"')
    assert main(["run", f"--profile={tmp_path / 'mine.toml'}", "--rehearse"]) == 2
    assert "cannot be read as an image" in capsys.readouterr().err
    assert list(tmp_path.glob("cache/*/*.json")) == []


def test_so_does_one_whose_gan_batch_does_not_suit_its_processes(monkeypatch):
    monkeypatch.setattr(distributed, "size", lambda: 3)
    with pytest.raises(ValueError, match="multiple of 12, not 64"):
        get_ready([STUDIES["om_imagenet"](load_profile(), Store()).stylegan])
