"""Each kind of awkward model or input, through every door."""

import collections
import copy
import threading
import types
import warnings

import pytest
import torch
from oracles import Wrapped, labelled, mlp, normed_network
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from advgeo import MaskedGradientWarning, evaluate, fisher
from advgeo.attacks import APGD, FGSM, JPEG, OSSA, PGD, Elastic, Fog, Gabor, Snow, smallest_budget
from advgeo.shortcuts import sizing

ATTACKS = {
    "FGSM": FGSM(0.05),
    "OSSA": OSSA(0.5),
    "PGD": PGD(0.05, steps=2, seed=0),
    "L2": PGD(0.5, steps=2, norm="l2", seed=0),
    "APGD": APGD(0.05, steps=2, targets=2, seed=0),
    "Fog": Fog(0.3, steps=2, seed=0),
    "Snow": Snow(0.1, steps=2, seed=0),
    "Gabor": Gabor(0.1, steps=2, seed=0),
    "Elastic": Elastic(1.0, steps=2, seed=0),
    "JPEG": JPEG(5.0, steps=2, seed=0),
}
LABELLED_DOORS = {
    **{name: lambda m, x, y, a=attack: a(m, x, y).inputs for name, attack in ATTACKS.items()},
    "search": lambda m, x, y: smallest_budget(ATTACKS["PGD"], m, x, y, halvings=1).inputs,
    "evaluate": lambda m, x, y: evaluate(m, (x, y), {"a": ATTACKS["PGD"]}).correct["a"].float(),
}
DOORS = LABELLED_DOORS | {
    "spectrum": lambda m, x, y: fisher.spectrum(m, x).vectors,
    "trace": lambda m, x, y: fisher.trace(m, x),
    "matvec": lambda m, x, y: fisher.matvec(m, x, torch.ones(x.shape)),
}
every_door = pytest.mark.parametrize("door", DOORS.values(), ids=DOORS)
labelled_doors = pytest.mark.parametrize("door", LABELLED_DOORS.values(), ids=LABELLED_DOORS)


@pytest.fixture
def plain(device):
    model = mlp(192, 5).to(device)
    return model, *labelled(model, 4, 3, 8, 8)


@pytest.fixture
def all_shortcuts(monkeypatch):
    monkeypatch.setattr(sizing, "worth_a_twin", lambda *sizes: True)


def fingerprint(model):
    tensors = model.state_dict(keep_vars=True).values()
    return (
        [(type(part), part.training) for part in model.modules()],
        [(t.tolist(), t.stride(), t.dtype, t.requires_grad) for t in tensors],
        [None if p.grad is None else p.grad.tolist() for p in model.parameters()],
    )


@every_door
@pytest.mark.usefixtures("all_shortcuts")
def test_the_model_comes_back_untouched(device, door):
    model = normed_network().to(device)
    x, y = labelled(model, 4, 3, 8, 8)
    model.train()[0].eval()
    model[-1].bias.requires_grad_(False)
    model[-1].weight.grad = torch.ones_like(model[-1].weight)
    before, original = fingerprint(model), x.clone()
    door(model, x, y)
    assert fingerprint(model) == before
    assert torch.equal(x, original)


@every_door
def test_modes_come_back_after_an_exception(plain, door):
    model, x, y = plain
    calls = []

    def fail_later(x):
        calls.append(model.training)
        if len(calls) > 1:
            raise KeyboardInterrupt
        return x

    wrapped = Wrapped(model, fail_later).train()
    model[1].eval()
    before = fingerprint(wrapped)
    with pytest.raises(KeyboardInterrupt):
        door(wrapped, x, y)
    assert fingerprint(wrapped) == before
    assert not any(calls)


@every_door
@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_calls_work_with_gradients_switched_off(plain, door, mode):
    model, x, y = plain
    with mode():
        found = door(model, x.clone(), y.clone())
    torch.testing.assert_close(found, door(model, x, y))


@every_door
def test_outputs_may_be_wrapped(plain, door):
    model, x, y = plain
    named = collections.namedtuple("Output", ["features", "logits"])
    for wrap in (
        lambda z: (z, "features"),
        lambda z: {"loss": None, "logits": z},
        lambda z: {"scores": z},
        lambda z: types.SimpleNamespace(logits=z),
        lambda z: named(-z, z),
    ):
        torch.testing.assert_close(door(Wrapped(model, after=wrap), x, y), door(model, x, y))


@every_door
@pytest.mark.parametrize("classes", [2, 3])
def test_few_classes_one_sample_and_float64(device, door, classes):
    model = Wrapped(mlp(192, classes), after=torch.squeeze).to(device, torch.float64)
    x = torch.rand(1, 3, 8, 8, dtype=torch.float64)
    found = door(model, x, model(x.to(device)).argmax()[None])
    assert len(found) == 1
    assert found.isfinite().all()


class Stubborn(nn.Module):
    """Cannot be traced, vmapped or fed channels-last, and changes its input in place."""

    def __init__(self):
        super().__init__()
        self.conv, self.norm, self.head = nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Linear(144, 5)

    def forward(self, x):
        x -= 0.5
        if x.sum().item() > 1e9:
            x = x / 2
        return self.head(self.norm(self.conv(x)).tanh().view(len(x), -1))


@every_door
@pytest.mark.parametrize("can_be_copied", [True, False])
@pytest.mark.usefixtures("all_shortcuts")
def test_models_that_resist_every_shortcut(door, can_be_copied):
    model = Stubborn().eval()
    layers = copy.deepcopy([model.conv, model.norm, nn.Tanh(), nn.Flatten(), model.head])
    twin = Wrapped(nn.Sequential(*layers), lambda x: x - 0.5).double()
    model.double().lock = None if can_be_copied else threading.Lock()
    x = torch.rand(4, 3, 8, 8, dtype=torch.float64)
    y = twin(x).argmax(1)
    torch.testing.assert_close(door(model, x, y), door(twin, x, y))


@every_door
def test_a_model_built_in_inference_mode_works(plain, door):
    model, x, y = plain
    with torch.inference_mode():
        frozen = copy.deepcopy(model)
    torch.testing.assert_close(door(frozen, x, y), door(model, x, y))


@every_door
def test_a_zero_gradient_gives_a_warning_and_no_nan(plain, door):
    model, x, _ = plain
    rounded = Wrapped(model, lambda x: (0.1 * x).round())
    with pytest.warns(MaskedGradientWarning, match="4 of 4"):
        assert door(rounded, x, rounded(x).argmax(1)).isfinite().all()


@every_door
def test_a_detached_input_and_probabilities_are_refused(plain, door):
    model, x, y = plain
    with pytest.raises(ValueError, match="no gradient"):
        door(Wrapped(model, torch.detach), x, y)
    with pytest.raises(ValueError, match="no gradient"):
        door(Wrapped(model, after=torch.detach), x, y)
    with pytest.raises(ValueError, match="probabilities"):
        door(Wrapped(model, after=nn.Softmax(1)), x, y)
    with pytest.raises(ValueError, match="ends in a sigmoid"):
        door(Wrapped(model, after=torch.sigmoid), x, y)


def test_a_transfer_target_needs_no_gradient(plain):
    model, x, y = plain
    through_numpy = Wrapped(model, after=lambda z: torch.from_numpy(z.cpu().numpy()))
    attacks = {"FGSM": FGSM(0.05)}
    reports = [evaluate(m, (x, y), attacks, source=model) for m in (through_numpy, model)]
    assert torch.equal(*(report.correct["FGSM"] for report in reports))


def test_budgets_for_each_sample_refuse_a_shuffled_order(plain):
    model, x, y = plain
    loader = DataLoader(TensorDataset(x, y), 2, shuffle=True)
    with pytest.raises(ValueError, match="shuffles"):
        evaluate(model, loader, {"FGSM": FGSM(torch.rand(len(x)))})


@labelled_doors
def test_a_lone_sample_is_told_to_be_a_batch(plain, door):
    model, x, y = plain
    with pytest.raises(ValueError, match=r"x\[None\]"):
        door(model, x[0], y[0])


@every_door
def test_bad_inputs_are_named(plain, door):
    model, x, y = plain
    with pytest.raises(TypeError, match="integers"):
        door(model, (255 * x).byte(), y)
    with pytest.raises(ValueError, match="empty"):
        door(model, x[:0], y[:0])
    x[3, 0, 0, 0] = torch.nan
    with pytest.raises(ValueError, match=r"NaN.*sample 3"):
        door(model, x, y)


@labelled_doors
def test_bad_labels_and_ranges_are_named(plain, door):
    model, x, y = plain
    with pytest.raises(ValueError, match="normalised already"):
        door(model, (x - 0.5) / 0.25, y)
    for label in -1, 5:
        with pytest.raises(ValueError, match=f"Label {label} is out of range"):
            door(model, x, torch.full_like(y, label))
    with pytest.raises(ValueError, match="one-hot"):
        door(model, x, nn.functional.one_hot(y, 5))
    with pytest.raises(ValueError, match="4 and 3"):
        door(model, x, y[:3])


@labelled_doors
def test_rounding_noise_passes_in_silence(plain, door):
    model, x, y = plain
    x[:, 0, 0, :2] = torch.tensor([-3e-8, 1 + 1.2e-7])
    with warnings.catch_warnings(action="error", category=MaskedGradientWarning):
        found = door(model, x, y)
    assert 0 <= found.min() <= found.max() <= 1


@every_door
def test_seeded_calls_repeat_and_leave_the_global_state_alone(plain, door):
    state = torch.get_rng_state()
    torch.testing.assert_close(door(*plain), door(*plain))
    assert torch.equal(torch.get_rng_state(), state)


def test_unseeded_calls_draw_from_the_global_state(plain):
    def twice():
        torch.manual_seed(5)
        return torch.stack([PGD(0.1, 0.001, 1)(*plain).inputs for _ in range(2)])

    first = twice()
    assert not torch.equal(*first)
    assert torch.equal(twice(), first)
    assert torch.initial_seed() == 5


def test_passes_follow_the_batch_size_and_keep_no_history(plain):
    model, *_ = plain
    x, y = labelled(model, 100, 3, 8, 8)
    sizes = []
    watched = Wrapped(model, lambda x: sizes.append(len(x)) or x)
    assert PGD(0.1, steps=3)(watched, x.requires_grad_(), y, batch_size=4).inputs.grad_fn is None
    evaluate(watched, (x, y), ATTACKS, batch_size=4)
    fisher.spectrum(watched, x, batch_size=4)
    assert max(sizes) == 4
