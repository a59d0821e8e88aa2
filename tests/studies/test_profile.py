from dataclasses import asdict

import pytest

from advgeo.studies.folders import PROJECT
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import STUDIES
from advgeo.studies.store import Store


def test_a_file_overrides_one_setting_and_keeps_the_rest(tmp_path):
    path = tmp_path / "mine.toml"
    text = 'base = "quick"\r\n[mnist]\r\nmu = "1/500"\r\n[mnist.recipe]\r\nepochs = 1\r\n'
    path.write_bytes(text.encode("utf-8-sig"))
    mine, quick = load_profile(path), load_profile("quick")
    assert (mine.name, mine.mnist.mu, mine.mnist.recipe.epochs) == ("quick-mine", 0.002, 1)
    assert mine.mnist.recipe.batch_size == quick.mnist.recipe.batch_size
    assert mine.mnist.budgets == quick.mnist.budgets


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[mnist.recipe]\nepoch = 3", "mnist.recipe.epoch"),
        ("[mnist]\nseeds = 0", "mnist.seeds"),
        ("[mnist]\nbudgets = [-0.1]", "mnist.budgets"),
        ("[mnist.recipe]\nepochs = -1", "epochs"),
        ("[nmist]\nseeds = 1", "nmist"),
        ("[om_imagenet]\narchitecture.widths = [8, 8]", "encoder.widths"),
        ('follow = "text"', "nothing to follow"),
        ('base = "fast"', "Unknown profile 'fast'"),
        ("[mnist]\nmu = 1/500", "line 2"),
    ],
)
def test_mistakes_are_named(tmp_path, text, named):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=named):
        load_profile(tmp_path / "mine.toml")


def paper(tmp_path, lines=""):
    (tmp_path / "mine.toml").write_text(f'base = "paper"\n{lines}')
    return load_profile(tmp_path / "mine.toml")


def test_follow_chooses_between_the_text_and_the_code_and_a_file_overrides_both(tmp_path):
    code, text = paper(tmp_path), paper(tmp_path, 'follow = "text"')
    assert code.dmat == load_profile("paper").dmat
    assert (code.dmat.recipe.weight_decay, text.dmat.recipe.weight_decay) == (1e-4, 5e-4)
    assert (code.dmat.budgets.L2, text.dmat.budgets.L2) == (600 / 255, 1200 / 255)
    assert (code.mnist.recipe.accumulate, text.mnist.recipe.accumulate) == (8, 1)
    assert (code.cifar10.opp_width, text.cifar10.opp_width) == (1.4, None)
    assert paper(tmp_path, "[dmat]\nfgsm_step = 1").dmat.fgsm_step == 1
    with pytest.raises(ValueError, match="follow"):
        paper(tmp_path, 'follow = "txt"')


@pytest.mark.parametrize(("follow", "steps", "step_size"), [("code", 50, 85), ("text", 200, 170)])
def test_the_papers_l2_attack_has_the_published_steps(tmp_path, follow, steps, step_size):
    stage = STUDIES["dmat"](paper(tmp_path, f'follow = "{follow}"'), Store()).budgets
    attack = stage._at(asdict(stage.given))["L2"]
    assert (attack.steps, round(255 * attack.step_size)) == (steps, step_size)


def test_the_paper_profile_has_the_printed_sizes():
    profile = load_profile("paper")
    architecture = profile.om_imagenet.architecture
    assert (architecture.image_size, architecture.latent_shape) == (256, (14, 512))
    assert profile.om_imagenet.gan.images == 25_000_000
    network = STUDIES["dmat"](profile, Store()).defended("Normal").untrained()
    assert sum(p.numel() for p in network.parameters()) == 25_557_032 - 990 * 2049  # ResNet-50


def test_a_rehearsal_keeps_the_networks_and_shares_no_record_with_the_real_run():
    real, rehearsal = load_profile("paper"), load_profile("paper+rehearsal")
    assert rehearsal.om_imagenet.architecture == real.om_imagenet.architecture
    assert (rehearsal.dmat.recipe.epochs, rehearsal.dmat.recipe.batch_size) == (1, 2)
    for build in STUDIES.values():
        keys = [{stage.key for stage in build(p, Store()).stages()} for p in (real, rehearsal)]
        assert not keys[0] & keys[1]


def test_the_example_for_one_gpu_is_valid():
    assert load_profile(PROJECT / "book/one-gpu.toml").om_imagenet.architecture.image_size == 64
