import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from advgeo.evaluation.estimates import Estimate
from advgeo.models import haar_orthogonal
from advgeo.studies.bridge import findings
from advgeo.studies.bridge.rotations import DrawnOPP, expected_squared_cosine
from advgeo.studies.bridge.tabular import TableTrial, split_table
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of
from advgeo.studies.verification import verify
from advgeo.training import Recipe


def test_each_image_meets_one_rotation_and_all_are_drawn_alike():
    layer, x = DrawnOPP(6, 4), torch.randn(2000, 1, 6, 5)
    drawn = layer(x)
    matches = torch.stack([(m(x) - drawn).abs().amax((1, 2, 3)) < 1e-5 for m in layer.members()])
    assert (matches.sum(0) == 1).all()
    assert stats.chisquare(matches.sum(1)).pvalue > 0.001


@pytest.mark.parametrize("channels", [1, 3])
def test_the_expected_overlap_is_the_mean_over_rotations(channels):
    u, v = (image / image.norm() for image in torch.rand(2, 1, channels, 5, 7) - 0.3)
    rotations = torch.stack([haar_orthogonal(5) for _ in range(5000)])[:, None]
    simulated = (u * (rotations @ v)).sum((1, 2, 3)).square().mean()
    assert expected_squared_cosine(u, v).item() == pytest.approx(simulated.item(), rel=0.06)


def test_a_table_is_standardised_by_its_training_half():
    (x, y), (held_out, labels) = split_table("wine", 0)
    assert torch.cat([y, labels]).bincount().tolist() == [59, 71, 48]
    torch.testing.assert_close(x.mean(0), torch.zeros(1, 13, 1))
    assert held_out.mean(0).abs().max() > 0.01


def test_with_two_classes_the_spectral_attack_is_the_gradient(tmp_path):
    """Golden."""
    stage, store = (
        TableTrial("breast cancer", Recipe(5, 32, 0.05), 0, True, (0.3,)),
        Store(tmp_path),
    )
    report = report_of(store.record(stage))
    assert report.clean.float().mean() > 0.9
    assert torch.equal(report.correct["OSSA 0.3"], report.correct["gradient 0.3"])
    assert report.correct["OSSA 0.3"].sum() < report.correct["noise 0.3"].sum()
    assert [finding.status for finding in verify([stage], store)] == ["passed"]


def test_predictions_are_spearmans_on_the_images_that_are_read_correctly():
    rng = np.random.default_rng(0)
    budget = np.r_[np.zeros(20), rng.random(79), math.inf]
    value, margin = -budget.clip(max=2) + rng.normal(size=(2, 100)) / 3
    value, margin = np.exp(value), np.exp(-margin)
    frame = pd.DataFrame({"pixel budget": budget, "pixel value": value, "margin": margin})
    found = findings.prediction(pd.concat({"AT": frame}), "AT", "pixel")
    columns = -value, margin, margin / np.sqrt(value)
    first, second, both = (stats.spearmanr(c[20:], budget[20:]).statistic for c in columns)
    assert [e.value for e in found.values()] == pytest.approx([first, second, first - second, both])
    assert all(e.low < e.value < e.high for e in found.values())


def test_more_splits_of_one_table_do_not_shrink_the_interval_to_nothing():
    gaps = np.tile([-1.0, 1.0], 5000)
    found = findings.over_splits(Estimate.of_mean(gaps), len(gaps))
    assert found.high == pytest.approx(1.96 * gaps.std(), rel=1e-3)
