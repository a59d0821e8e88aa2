import math

import pytest
import torch
from oracles import Wrapped, halfspace, labelled, linear, mlp
from torch.utils.data import DataLoader, TensorDataset

from advgeo import Report, evaluate
from advgeo.attacks import FGSM, OSSA, PGD, Noise
from advgeo.evaluation import wilson_interval


def test_figures_follow_their_definitions():
    clean = torch.tensor([1, 1, 1, 1, 0]).bool()
    first, second = torch.tensor([[1, 1, 0, 0, 1], [1, 0, 1, 1, 0]]).bool()
    report = Report(clean, {"first": first, "second": second})
    row = report.to_frame().loc["first"]
    assert list(report.to_frame().index) == ["first", "second"]
    assert row[["n", "clean_accuracy", "accuracy"]].tolist() == [5, 0.8, 0.6]
    assert row[["fooling_ratio", "flipped"]].tolist() == [0.25, 0.5]
    assert report.to_frame(worst_case=True).loc["worst case", "accuracy"] == 0.2


def test_a_model_that_is_never_right_has_no_fooling_ratio():
    wrong = torch.zeros(3).bool()
    assert math.isnan(Report(wrong, {"a": wrong}).to_frame().loc["a", "fooling_ratio"])


@pytest.mark.parametrize(
    ("counts", "interval"), [((81, 263), (0.2553, 0.3662)), ((0, 20), (0, 0.1611))]
)
def test_wilson_intervals_are_newcombes(counts, interval):
    assert wilson_interval(*counts) == pytest.approx(interval, abs=1e-4)


def test_white_box_accuracy_of_a_linear_model_is_known(device):
    model, w, x, y, margins = halfspace((20,), samples=300)
    attacks = {f"{a.__name__} {eps}": a(eps) for a in (FGSM, PGD) for eps in (0.002, 0.006)}
    report = evaluate(model.to(device), (x, y), attacks, batch_size=16)
    for name, attack in attacks.items():
        assert torch.equal(report.correct[name], margins / w.abs().sum() > attack.eps)


def test_transfer_shows_the_sources_examples_to_the_target(device):
    source, target = mlp(10, 3).to(device), mlp(10, 3).to(device)
    x, y = labelled(target, 50, 10)
    attacks = {"FGSM": FGSM(0.3), "OSSA": OSSA(1.0), "PGD": PGD(0.3, steps=4, seed=1)}
    report = evaluate(target, (x, y), attacks, source=source)
    assert report.clean.all()
    for name, attack in attacks.items():
        expected = target(attack(source, x, y).inputs).argmax(1) == y
        assert torch.equal(report.correct[name], expected.cpu())


def test_a_target_needs_no_gradient():
    model, _, x, y, _ = halfspace((8,))
    opaque = Wrapped(model, torch.detach, torch.nn.Softmax(1))
    assert not evaluate(opaque, (x, y), {"a": FGSM(0.3)}, source=model).correct["a"].any()


def test_any_iterate_or_the_clean_image_can_break_a_sample():
    # The model errs only near x = 0.5, which steps of 0.2 uphill jump in and out of.
    bump = Wrapped(linear(torch.tensor([[0.0], [-1.0]]), torch.tensor([0, 0.05])))
    bump.before = lambda x: (x - 0.5).abs()
    x, y = torch.full((200, 1), 0.3), torch.zeros(200).long()
    attack = PGD(0.6, step_size=0.2, steps=9, seed=0)
    last, any_time = attack(bump, x, y).fooled, ~evaluate(bump, (x, y), {"a": attack}).correct["a"]
    assert (any_time >= last).all()
    assert any_time.sum() > 1.5 * last.sum()
    assert not evaluate(bump, (x + 0.2, y), {"a": attack}).correct["a"].any()


def test_loaders_and_batch_sizes_give_the_same_verdicts():
    model = mlp(6, 3).double()
    x = torch.rand(101, 6, dtype=torch.float64)
    y = model(x).argmax(1)
    attacks = {"PGD": PGD(torch.rand(101), 0.01, 2), "noise": Noise(1.0)}
    whole = evaluate(model, (x, y), attacks)
    pieces = evaluate(model, DataLoader(TensorDataset(x, y), batch_size=7), attacks)
    assert 0 < whole.worst_case.sum() < 101
    for name in attacks:
        assert torch.equal(whole.correct[name], pieces.correct[name])


def test_a_shuffled_loader_repeats_and_leaves_the_global_state_alone():
    model, _, x, y, _ = halfspace((8,), samples=100)
    loader, state = DataLoader(TensorDataset(x, y), 10, shuffle=True), torch.get_rng_state()
    first, second = (evaluate(model, loader, {"a": Noise(0.1)}).correct["a"] for _ in range(2))
    assert 0 < first.sum() < 100
    assert torch.equal(first, second)
    assert torch.equal(torch.get_rng_state(), state)


def test_a_loader_is_read_as_it_is_used():
    model, _, x, y, _ = halfspace((4,))
    served, seen = [], []

    def stream():
        for number in range(5):
            served.append(number)
            yield x, y

    evaluate(Wrapped(model, lambda x: seen.append(len(served)) or x), stream(), {"a": FGSM(0.1)})
    assert set(seen) == {1, 2, 3, 4, 5}


def test_wrong_arguments_are_named():
    model, _, x, y, _ = halfspace((4,))
    with pytest.raises(TypeError, match="map names"):
        evaluate(model, (x, y), [FGSM(0.1)])
    with pytest.raises(TypeError, match="DataLoader"):
        evaluate(model, TensorDataset(x, y), {})
    with pytest.raises(ValueError, match="empty"):
        evaluate(model, iter([]), {})
    with pytest.raises(ValueError, match="3 classes"):
        evaluate(mlp(4, 3), (x, y), {}, source=model)
    for count in 3, 30:
        with pytest.raises(ValueError, match=f"{count} values"):
            evaluate(model, (x, y), {"a": FGSM(torch.ones(count))})
