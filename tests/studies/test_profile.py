import pytest

from advgeo.studies.profile import load_profile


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
        ('base = "fast"', "Unknown profile 'fast'"),
        ("[mnist]\nmu = 1/500", "line 2"),
    ],
)
def test_mistakes_are_named(tmp_path, text, named):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(ValueError, match=named):
        load_profile(tmp_path / "mine.toml")
