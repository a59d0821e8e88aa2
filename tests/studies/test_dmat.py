from dataclasses import replace

import pytest
import torch
from oracles import dense_fisher
from torch.nn.functional import cross_entropy

from advgeo import evaluate
from advgeo.attacks import OMOSSA, OMPGD, PGD, Fog
from advgeo.studies.bridge.latent import Tangents
from advgeo.studies.bridge.study import BridgeStudy
from advgeo.studies.dmat.models import RandomLatent
from advgeo.studies.om_imagenet.editions import Projected
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import STUDIES
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of
from advgeo.studies.verification import verify

TINY = """
base = "quick"
[om_imagenet]
typical_latents = 100
architecture = { widths = [8, 8], style_size = 8, mapping_layers = 1 }
gan = { rounds = 1, steps = 2 }
encoder = { widths = [8, 8], rounds = 1, steps = 150 }
descent.steps = 3
[dmat]
widths = [16]
seeds = 1
known_steps = 3
unforeseen_steps = 2
apgd_steps = 1
train_samples = 200
test_samples = 40
recipe = { epochs = 3, batch_size = 50 }
"""


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The study at 8 px. Tests compute the records that they read."""
    folder = tmp_path_factory.mktemp("dmat")
    (folder / "tiny.toml").write_text(TINY)
    study = STUDIES["dmat"](load_profile(folder / "tiny.toml"), Store(folder / "none", folder))
    study.store.ensure([study.manifold.projected])
    return study


def test_a_table_cell_is_the_public_attack_on_the_test_split(study):
    """Golden."""
    data = [part[:40] for part in study.manifold.data("test")]
    eta = study.store.record(study.eta).metrics["eta"]
    fog = study.store.record(study.budgets).metrics["budgets"]["Fog"]
    attacks = {
        "PGD": PGD(4 / 255, steps=3),
        "OM-PGD": OMPGD(study.manifold.generator(), eta, eta / 4, 3),
        "Fog": Fog(fog, steps=2),
    }
    report, stored = evaluate(study.model("DMAT"), data, attacks), study.verdicts(["DMAT"])
    for name, right in ({"Clean": report.clean} | report.correct).items():
        assert (stored[name].to_numpy() != right.numpy()).sum() <= 1, name


def test_natural_images_are_the_originals(study):
    """Golden."""
    x, y = (part[:40] for part in study.manifold.natural("test"))
    right = study.model("Normal")(x).argmax(1) == y
    assert study.verdicts(["Normal"], natural=True)["Clean"].tolist() == right.tolist()
    assert (study.distances()["Normal"] > 0).tolist() == right.tolist()


def test_eta_is_the_largest_step_that_moves_images_less_than_projection(study):
    """Golden: the rule, from the stored grid and the images themselves."""
    (x, _, _), (originals, _) = (
        f("validation") for f in (study.manifold.data, study.manifold.natural)
    )
    allowed = (x - originals).square().mean((1, 2, 3)).sqrt().median()
    fit = study.store.record(study.eta).metrics
    within = [row["sigmas"] for row in fit["grid"] if 10 ** (-row["psnr"] / 20) <= allowed]
    assert fit["eta"] == pytest.approx(max(within) * study.manifold.generator().sigma)


def test_calibration_reads_the_baselines_and_the_validation_split_alone(study, monkeypatch):
    study.store.ensure([study.eta, study.budgets])  # the baselines read other splits as they train
    splits, data = set(), Projected.data
    monkeypatch.setattr(Projected, "data", lambda *a: splits.add(a[2]) or data(*a))
    for stage in study.eta, study.budgets:
        stage.compute(study.store, None)
        assert [model.method for model in stage.dependencies()] == ["Normal", "AT"]
    assert splits == {"validation"}


def test_attack_budgets_retrain_and_recalibrate_nothing(study):
    changed = study.with_settings(epsilon=0.1, eta=0.3)
    assert changed.published_weights() == study.published_weights()
    assert (changed.eta, changed.budgets) == (study.eta, study.budgets)
    retrained = set(study.with_settings(beta=1).published_weights()) - set(study.stages())
    assert {stage.method for stage in retrained} == {"TRADES", "TRADES-DMAT"}


@pytest.mark.parametrize(
    ("name", "pixel", "latent", "step"),
    [("DMAT", 4, 0.2, 0.05), ("DMAT, ε/4", 1, 0.2, 0.05), ("DMAT, η/4", 4, 0.05, 0.02)],
)
def test_the_losses_have_the_budgets_of_tables_2_and_4(study, name, pixel, latent, step):
    loss = study.with_settings(train_eta=0.2).defended(name).loss(study.store)
    assert loss.pixel == PGD(pixel / 255, pixel / 255 / 4, 5)
    assert (loss.latent.eps, loss.latent.step_size) == pytest.approx((latent, step))
    assert loss.latent.steps == 5


def test_the_control_takes_a_full_step_that_ignores_the_model():
    w, y = torch.full((50, 4), 0.5), torch.zeros(50, dtype=torch.long)
    control = RandomLatent(torch.nn.Identity(), 0.25, seed=0)
    one, other = (control(torch.nn.Linear(4, 2), w, y, w).inputs for _ in range(2))
    assert torch.equal(one, other)
    assert set(one.flatten().tolist()) == {0.25, 0.75}


def test_the_normal_model_minimises_cross_entropy_on_the_training_projections(study, tmp_path):
    """Golden: with no learning, an epoch's loss is the untrained model's on one whole batch."""
    stage = study.defended("Normal")
    still = replace(stage, recipe=replace(stage.recipe, epochs=1, batch_size=200, learning_rate=0))
    x, y, _ = (part[:200] for part in study.manifold.data("train"))
    expected = cross_entropy(still.untrained()(x), y).item()
    assert still.compute(study.store, tmp_path).metrics["losses"] == pytest.approx([expected], 1e-3)


def test_stored_records_are_confirmed(study):
    study.verdicts(["DMAT"])
    stored = [stage for stage in study.stages() if study.store.find(stage)]
    assert {"defended", "eta", "budgets", "scores"} <= {stage.kind for stage in stored}
    assert {finding.status for finding in verify(stored, study.store)} == {"passed"}


def test_a_readers_model_gets_the_row_that_the_same_weights_have(study, monkeypatch):
    stored, model = study.verdicts(["DMAT"]), study.model("DMAT")
    monkeypatch.setattr(study.store, "stored_only", True)
    own = study.verdicts_of("Yours", model)
    assert list(own.columns) == list(stored.columns)
    assert (own.to_numpy() != stored.to_numpy()).mean() < 0.01
    with pytest.raises(ValueError, match="1000 outputs"):
        study.verdicts_of("Yours", torch.nn.Sequential(model, torch.nn.Linear(10, 1000)))


@pytest.fixture(scope="module")
def bridge(study):
    quick = load_profile("quick")
    return BridgeStudy(replace(quick.bridge, samples=20, tangent_samples=3), study, None)


def test_the_race_gives_omossa_the_length_of_the_boxs_corner(bridge):
    """Golden."""
    stage, study = bridge._races()["AT"], bridge.dmat
    data = [part[:40] for part in study.manifold.data("test")]
    corner = torch.full_like(data[2][0], study.store.record(study.eta).metrics["eta"]).norm()
    attacks = {"OM-OSSA": OMOSSA(study.manifold.generator(), float(corner))}
    expected = evaluate(study.model("AT"), data, attacks).correct["OM-OSSA"]
    assert torch.equal(report_of(study.store.record(stage)).correct["OM-OSSA"], expected)


def test_geometry_and_tangents_agree_with_dense_matrices(bridge):
    """Golden."""
    study, geometry = bridge.dmat, bridge._geometry()["AT"]
    tangents = Tangents((study.defended("AT"),), 3)
    model, generator = study.model("AT"), study.manifold.generator()
    x, _, w = (part[0] for part in study.manifold.data("test"))
    jacobian = torch.autograd.functional.jacobian(generator, w[None]).view(x.numel(), -1).double()
    dense = dense_fisher(model, x).double()

    stored = study.store.record(geometry).tensors
    for space, matrix in ("pixel", dense), ("latent", jacobian.T @ dense @ jacobian):
        top = torch.linalg.eigvalsh(matrix)[-1]
        assert stored[f"{space} value"][0].item() == pytest.approx(top.item(), rel=1e-3)
    direction = torch.linalg.eigh(dense).eigenvectors[:, -1]
    inside = jacobian @ torch.linalg.pinv(jacobian, rtol=1e-5) @ direction
    own = study.store.record(tangents).tensors["own"][0, 0]
    assert own.item() == pytest.approx(inside.square().sum().item(), rel=0.01)
    assert {finding.status for finding in verify([geometry, tangents], study.store)} == {"passed"}
