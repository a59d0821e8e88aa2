import itertools

import pandas as pd
import pytest

from advgeo.plots import tables


@pytest.mark.parametrize(
    ("gaps", "words"),
    [
        # The standard error is 1/√3 points, and t is 4.303 for two degrees of freedom.
        ([0.09, 0.10, 0.11], "higher by 10.0 ± 2.5 points"),
        ([-0.09, -0.10, -0.11], "lower by 10.0 ± 2.5 points"),
        ([0.01, 0.02, 0.03], "not clearly different (+2.0 ± 2.5 points)"),
        ([-0.05], "5.0 points lower (one seed, so no interval)"),
    ],
)
def test_a_gap_is_worded_by_its_paired_interval(gaps, words):
    baseline = pd.Series([0.2, 0.5, 0.8][: len(gaps)])
    assert tables.gap(baseline + gaps, baseline) == words


def test_cells_give_the_mean_and_the_spread():
    assert tables.percent(pd.Series([0.1, 0.2, 0.3])) == "20.0 ± 10.0"
    assert tables.factor(1, 1234) == "1,200 times smaller"


def test_each_cell_stands_under_its_own_labels():
    cells = list(itertools.product(["white", "transfer"], ["plain", "augmented"], ["OSSA", "FGSM"]))
    frame = pd.DataFrame(cells, columns=["access", "training", "attack"]).sample(8, random_state=0)
    frame["fooling_ratio"] = frame.index / 100
    table = tables.over_seeds(frame, ["access", "training"], "attack")
    assert [table.loc[cell[:2], cell[2]] for cell in cells] == [f"{n}.0" for n in range(8)]
