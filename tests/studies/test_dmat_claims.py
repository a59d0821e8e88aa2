import numpy as np
import pandas as pd
import pytest
from scipy import stats

from advgeo.studies.dmat import claims
from advgeo.studies.dmat.claims import Lead


def frame_of(cells):
    frames = {cell: pd.DataFrame(columns) for cell, columns in cells.items()}
    return pd.concat(frames, names=["model", "seed", "image"])


def test_one_seed_each_is_a_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 200)) < [[0.7], [0.4]]
    verdicts = frame_of({("A", 0): {"x": a}, ("B", 0): {"x": b}})
    found = claims.compare(verdicts, Lead("", "A", "B", ["x"]))
    expected = stats.ttest_rel(1.0 * a, 1.0 * b).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)
    assert claims.reading(found) == "holds"
    assert claims.reading(claims.compare(verdicts, Lead("", "B", "A", ["x"]))) == "reversed"


def test_with_many_images_it_is_a_t_test_over_the_seeds():
    accuracies = {"A": [0.50, 0.60, 0.55], "B": [0.52, 0.44, 0.54]}
    difficulty = np.arange(100_000) / 100_000
    cells = {
        (model, seed): {"x": difficulty < accuracy}
        for model, seeds in accuracies.items()
        for seed, accuracy in enumerate(seeds)
    }
    found = claims.compare(frame_of(cells), Lead("", "A", "B", ["x"]))
    low, high = stats.ttest_ind(*accuracies.values()).confidence_interval()
    assert found.high - found.low == pytest.approx(high - low, rel=0.01)
    assert claims.reading(found) == "not shown"


def test_the_papers_gaps_are_those_of_its_table():
    assert claims.papers_gap(Lead("", "DMAT", "AT", ["OM-PGD"])) == pytest.approx(0.2053 - 0.0723)
    assert np.isnan(claims.papers_gap(Lead("", "DMAT", "AT", ["Clean"])))


def test_the_sign_test_leaves_out_misread_images_and_ties():
    distances = pd.DataFrame(
        {"A": [2] * 81 + [1] * 182 + [0, 3], "B": [1] * 81 + [2] * 182 + [5, 3]}
    )
    found, both = claims.needs_more(distances, "A", "B")
    assert (found.value, both, claims.reading(found, 0.5)) == (81 / 263, 264, "reversed")
    assert found.high == pytest.approx(0.3662, abs=1e-4)
