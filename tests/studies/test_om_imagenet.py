from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.linalg import sqrtm
from sklearn.decomposition import PCA

from advgeo.data import MissingDataError
from advgeo.data.mixed10 import SPLITS
from advgeo.manifold.descent import NoisyAdam
from advgeo.manifold.perceptual import random_features
from advgeo.studies.om_imagenet import networks, sources
from advgeo.studies.om_imagenet.study import OmImagenetStudy
from advgeo.studies.profile import load_profile
from advgeo.studies.record import Record
from advgeo.studies.stage import Output
from advgeo.studies.store import Store
from advgeo.studies.verification import verify

TINY = """
base = "quick"
[om_imagenet]
typical_latents = 100
baseline_steps = 4
race_images = 3
race_lengths = [2]
architecture = { widths = [8, 8], style_size = 4, mapping_layers = 1 }
gan = { rounds = 2, steps = 2 }
encoder = { widths = [8, 8], rounds = 1, steps = 5 }
descent.steps = 3
judge_recipe.epochs = 2
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The whole study at 8 px, computed once and published."""
    folder = tmp_path_factory.mktemp("om-imagenet")
    (folder / "tiny.toml").write_text(TINY)
    settings = load_profile(folder / "tiny.toml").om_imagenet
    study = OmImagenetStudy(settings, Store(folder / "results", folder / "cache"))
    study.store.ensure(study.stages())
    for stage in study.stages():
        study.store.publish(stage, stage in study.published_weights())
    return study


def take_the_data_away(monkeypatch):
    def absent(*_):
        raise MissingDataError("no images")

    monkeypatch.setattr(networks, "natural_images", absent)
    monkeypatch.setattr("advgeo.studies.om_imagenet.editions.natural_images", absent)


def test_a_fresh_clone_has_the_data_set_with_no_images(study, monkeypatch, tmp_path):
    labels = {split: study.natural(split)[1] for split in SPLITS}
    take_the_data_away(monkeypatch)
    clone = replace(study, store=Store(study.store.results, tmp_path, stored_only=True))
    for split in SPLITS:
        x, y, w = clone.data(split)
        assert torch.equal(y, labels[split])
        assert torch.equal(w, w.half().float())
        torch.testing.assert_close(x, clone.generator()(w), atol=1e-4, rtol=0)
    assert clone.store.weights(clone.projected)["train"].dtype == torch.float16


def test_the_networks_learn_from_the_training_split_alone(study, monkeypatch, tmp_path):
    def other_images_elsewhere(dataset, split, size):
        images, labels = sources.natural_images(dataset, split, size)
        return (images if split == "train" else 255 - images), labels

    monkeypatch.setattr(networks, "natural_images", other_images_elsewhere)
    for stage in study.stylegan, study.encoder:
        (scratch := tmp_path / stage.kind).mkdir()
        weights = {name: t.cpu() for name, t in stage.compute(study.store, scratch).weights.items()}
        torch.testing.assert_close(weights, study.store.weights(stage), atol=1e-3, rtol=0)
    assert len(list(tmp_path.glob("stylegan/samples-*.png"))) == 2


def test_the_frechet_distance_is_from_the_validation_images(study):
    """Golden: the textbook formula, on as many samples as there are training images."""
    generator, network = study.generator(), random_features()
    fake = network.embed(generator(generator.sample_latents(2000, seed=1))).double().numpy()
    real = network.embed(study.natural("validation")[0]).double().numpy()
    a, b = np.cov(fake.T), np.cov(real.T)
    expected = np.sum((fake.mean(0) - real.mean(0)) ** 2) + np.trace(a + b - 2 * sqrtm(a @ b).real)
    assert study.training()["frechet"].iloc[-1] == pytest.approx(expected, rel=1e-3)


def test_errors_are_those_of_the_stored_images(study):
    """Golden: Eq. 1, PSNR and the latent distance, by hand."""
    (x, _, w), originals, g = study.data("test"), study.natural("test")[0], study.generator()
    expected = {
        "loss": random_features()(x, originals) + (2 * x - 2 * originals).abs().mean((1, 2, 3)),
        "psnr": -10 * (x - originals).square().mean((1, 2, 3)).log10(),
        "distance": (w - g.latent_mean).flatten(1).norm(dim=1) / 4 / g.sigma,
    }
    for name, values in expected.items():
        np.testing.assert_allclose(study.errors()[name], values, rtol=1e-3)


def test_pca_is_scikit_learns_with_as_many_components_as_the_latent(study):
    """Golden."""
    train, test = (study.natural(split)[0].flatten(1).numpy() for split in ("train", "test"))
    pca = PCA(4 * 4, svd_solver="full").fit(train)
    expected = pca.inverse_transform(pca.transform(test)).clip(0, 1)
    ours = study.editions["PCA"].images(study.store, "test")[0].flatten(1)
    np.testing.assert_allclose(ours, expected, atol=2e-3)


def test_each_verdict_is_of_the_edition_that_it_names(study):
    """Golden: the classifier of originals, by hand on each edition."""
    judge = study._judges()["originals", 0]
    model = judge.untrained().eval()
    model.load_state_dict(study.store.weights(judge))
    means = study.verdicts().groupby(["trained_on", "tested_on"])["correct"].mean()
    for name, edition in study.editions.items():
        x, y = edition.images(study.store, "test")
        expected = (model(x).argmax(1) == y).float().mean().item()
        assert means["originals", name] == pytest.approx(expected, abs=0.004)
    share, low, high = study.share_kept("originals", "projections")
    assert share == pytest.approx(
        means["originals", "projections"] / means["originals", "originals"]
    )
    assert low < share < high


def test_the_race_ends_with_the_authors_full_run_from_the_mean(study):
    """Golden."""
    originals = study.natural("test")[0][:3]
    latents = study.projector.prepare(study.store)(originals, descent=NoisyAdam(4), encoder=None)
    expected = study.projector.objective().cpu()(study.generator()(latents), originals).mean()
    assert study.race_results()[1] == pytest.approx(float(expected), rel=1e-3)


def test_everything_is_confirmed_when_its_weights_are_at_hand(study, tmp_path):
    findings = verify(study.stages(), Store(tmp_path, study.store.cache), full=True)
    assert [(f.status, f.reason) for f in findings] == [("passed", "")] * len(study.stages())


def test_the_data_set_is_confirmed_with_no_images_and_forged_latents_are_not(
    study, monkeypatch, tmp_path
):
    take_the_data_away(monkeypatch)
    stages = [study.stylegan, study.projected, study.photos, study.encoder]
    assert [f.status for f in verify(stages, study.store)] == ["passed"] * 3 + ["skipped"]

    record = study.store.record(study.projected)
    forged = record.weights | {"test": record.weights["test"].flip(0)}
    study.store.record(study.stylegan).copy_to(tmp_path, with_weights=True)
    Record.write(tmp_path, study.projected, Output(record.metrics, record.tensors, forged), 1)
    assert [f.status for f in verify([study.projected], Store(tmp_path))] == ["failed"]


def test_an_unknown_split_is_named(study):
    with pytest.raises(ValueError, match="'validation', 'test', not 'val'"):
        study.data("val")
