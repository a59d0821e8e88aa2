import math
from dataclasses import replace

import pandas as pd
import pytest
import torch
from oracles import dense_fisher
from torch.nn import functional as F

from advgeo.data import bundled_mnist
from advgeo.studies.fisher_paper.cifar import CifarStudy
from advgeo.studies.fisher_paper.datasets import DATASETS, Dataset
from advgeo.studies.fisher_paper.probes import ProbeStudy
from advgeo.studies.fisher_paper.spectra import overlap_of, predictive_power
from advgeo.studies.fisher_paper.variants import MATRICES, Mixing
from advgeo.studies.profile import load_profile
from advgeo.studies.store import Store
from advgeo.studies.verdicts import report_of
from advgeo.studies.verification import verify


@pytest.fixture
def study(tmp_path, monkeypatch):
    def few_digits(split):
        return tuple(part[: 1000 if split == "train" else 100] for part in bundled_mnist(split))

    monkeypatch.setitem(DATASETS, "bundled-mnist", Dataset("", few_digits))
    return ProbeStudy(replace(load_profile("quick").probes, seeds=1), Store(tmp_path / "results"))


def key_of(stage, store):
    return stage.load(store).body[0].Q.cpu()


@pytest.mark.parametrize("name", MATRICES)
def test_only_the_gaussian_matrix_changes_lengths(name):
    x = torch.randn(5, 1, 28, 28)
    lengths = Mixing(MATRICES[name]())(x).flatten(1).norm(dim=1)
    assert torch.allclose(lengths, x.flatten(1).norm(dim=1), rtol=1e-5) == (name != "Gaussian")


def test_the_near_identity_turns_by_one_degree():
    assert MATRICES["near-identity"]().trace() == pytest.approx(26 + 2 * math.cos(math.pi / 180))


def test_only_the_attacker_with_the_true_key_has_it(study):
    trials = {attacker: t for (m, attacker, _), t in study._attackers().items() if m == "OPP"}
    key = key_of(trials["no Q"].target, study.store)
    assert torch.equal(key_of(trials["true Q"].source, study.store), key)
    assert torch.equal(key_of(trials["no Q"].source, study.store), torch.eye(28))
    many = trials["many Qs"]
    for source in trials["own Q"].source, many.source, *many.more_sources:
        assert (key_of(source, study.store) - key).abs().max() > 0.3


def test_a_clipped_ensemble_attack_by_hand(study):
    """Golden."""
    trial = study._attackers()["OPP", "many Qs", 0]
    target, *sources = (m.load(study.store).cpu() for m in trial.dependencies())
    pixels, y = DATASETS["bundled-mnist"].load("test")
    x = target.normalize(pixels).requires_grad_()
    logits = sum(source.body(x) for source in sources) / 2
    signs = torch.autograd.grad(F.cross_entropy(logits, y), x)[0].sign()
    attacked = x + 0.3 * x.flatten(1).norm(dim=1).view(-1, 1, 1, 1) * signs / 28
    expected = target(target.normalize.undo(attacked).clamp(0, 1)).argmax(1) == y
    stored = report_of(study.store.record(trial)).correct["FGSM 0.3, clipped"]
    assert (stored != expected).sum() <= 1


def test_an_overlap_is_that_of_the_dense_matrices(study):
    """Golden, on networks with no max-pool, whose ties would make the gradient ambiguous."""
    trial = study.trial(study.variant(0, dense=True, matrix="orthogonal"))
    stage = overlap_of(replace(trial, source=study.variant(1, dense=True)))
    ours, theirs = (m.load(study.store).cpu() for m in stage.dependencies())
    x = ours.normalize(DATASETS["bundled-mnist"].load("test")[0][0]).double()
    first, second = (torch.linalg.eigh(dense_fisher(m.body.double(), x)) for m in (ours, theirs))
    tensors = study.store.record(stage).tensors
    cosine = (first.eigenvectors[:, -1] @ second.eigenvectors[:, -1]).abs()
    assert tensors["cosines"][0].item() == pytest.approx(cosine.item(), abs=1e-3)
    assert tensors["values"][0].item() == pytest.approx(first.eigenvalues[-1].item(), rel=1e-3)
    assert [finding.status for finding in verify([stage], study.store)] == ["passed"]


def test_predictive_power_counts_ordered_pairs_of_images_read_correctly():
    columns = {
        "cosine": [0.9, 0.3, 0.5, 0.1, 0.0],
        "fooled": [True, True, False, False, True],
        "right": [True, True, True, True, False],
    }
    frame = pd.DataFrame(columns).assign(model="m", seed=0)
    assert predictive_power(frame, "cosine")["m", 0] == 3 / 4


def test_equal_accuracy_reads_the_line_between_weaker_models(study, monkeypatch):
    rows = [
        ("identity", 1, 0.98, 0.2),
        ("identity", 0.5, 0.94, 0.6),
        ("orthogonal", 1, 0.97, 0.1),
        ("Gaussian", 1, 0.90, 0.1),
    ]
    frame = pd.DataFrame(rows, columns=["matrix", "share", "clean_accuracy", "fooling_ratio"])
    frame = frame.assign(network="LeNet", seed=0, attack="OSSA", clipped=False)
    monkeypatch.setattr(ProbeStudy, "mechanisms", lambda self: frame)
    matched = study.at_equal_accuracy()["matched"].tolist()
    assert matched == pytest.approx([0.2, 0.3, math.nan], nan_ok=True)


def test_cifar_models_follow_the_authors_protocol(tmp_path):
    """Golden: an augmented surrogate, the lower floor, and one Q for all three channels."""
    study = CifarStudy(load_profile("quick").cifar10, Store(tmp_path))
    study = study.with_settings(recipe=replace(study.settings.recipe, epochs=1, batch_size=500))
    assert study.trained("surrogate").augmented
    assert study.trained("EVS").evs.floor == 1e-4
    model = study.model("OPP")
    x = model.normalize(DATASETS["bundled-rgb"].load("train")[0])
    rotated = torch.einsum("ij,ncjw->nciw", model.body[0].Q, x)
    torch.testing.assert_close(model.body[0].mean, rotated.mean((0, 2, 3)), atol=1e-4, rtol=0)
