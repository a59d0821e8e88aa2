import copy
import random
from functools import partial

import pytest
import torch
from oracles import mlp
from torch import nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, TensorDataset

from advgeo.attacks import PGD
from advgeo.data import Augmentation
from advgeo.training import CrossEntropy, Recipe, train


@pytest.fixture
def data():
    return torch.rand(40, 1, 4, 4), torch.arange(40) % 3


def weights(model):
    return nn.utils.parameters_to_vector(model.parameters()).detach().cpu()


@pytest.mark.parametrize(("batch_size", "accumulate"), [(40, 1), (16, 3)])
def test_full_batch_training_is_gradient_descent(data, batch_size, accumulate):
    model = mlp(16, 3)
    by_hand = copy.deepcopy(model)
    for rate in 0.5, 0.25:  # the cosine schedule over two epochs
        by_hand.zero_grad()
        F.cross_entropy(by_hand(data[0]), data[1]).backward()
        length = torch.cat([p.grad.flatten() for p in by_hand.parameters()]).norm()
        for parameter in by_hand.parameters():
            parameter.data -= rate * (parameter.grad * min(1, 0.01 / length) + 0.1 * parameter.data)
    recipe = Recipe(
        2, batch_size, 0.5, momentum=0, weight_decay=0.1, accumulate=accumulate, clip=0.01
    )
    train(model, data, recipe, progress=False)
    torch.testing.assert_close(weights(model), weights(by_hand))


class Interrupting:
    def __init__(self, calls):
        self.calls = calls

    def __call__(self, model, x, y):
        self.calls -= 1
        if self.calls == 0:
            raise KeyboardInterrupt
        return CrossEntropy()(model, x, y)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
@pytest.mark.parametrize("as_loader", [False, True])
def test_a_killed_run_ends_where_an_unbroken_one_does(data, tmp_path, optimizer, as_loader):
    data = DataLoader(TensorDataset(*data), 10, shuffle=True) if as_loader else data
    start = nn.Sequential(nn.BatchNorm2d(1), nn.Dropout(), mlp(16, 3))
    recipe = Recipe(4, 10, 0.05, optimizer=optimizer)

    def run(calls, checkpoint):
        model, loss = copy.deepcopy(start), Interrupting(calls)
        history = train(model, data, recipe, loss, augment=Augmentation(), checkpoint=checkpoint)
        return weights(model), history.losses

    with pytest.raises(KeyboardInterrupt):
        run(11, tmp_path / "run.pt")
    # Two epochs of four batches are left, so a run from the start would be interrupted again.
    torch.testing.assert_close(run(9, tmp_path / "run.pt"), run(-1, None))


def scaled(model, x, y, by):
    return by * model(x).square().mean()


@pytest.mark.parametrize("wrap", [tuple, lambda data: DataLoader(TensorDataset(*data), 10, True)])
@pytest.mark.parametrize("change", ["recipe", "model", "data", "loss"])
def test_another_runs_checkpoint_is_refused(data, tmp_path, change, wrap):
    def run(change):
        model = nn.Sequential(mlp(16, 3), nn.ReLU() if change == "model" else nn.Identity())
        source = wrap([1 - data[0] if change == "data" else data[0], data[1]])
        recipe = Recipe(1, 10, 0.2 if change == "recipe" else 0.1)
        loss = partial(scaled, by=2 if change == "loss" else 1)
        return train(model, source, recipe, loss, checkpoint=tmp_path / "run.pt")

    assert run(None) == run(None)
    with pytest.raises(ValueError, match="another run"):
        run(change)


def test_a_loader_with_its_own_randomness_still_resumes(data, tmp_path):
    class Jittered(TensorDataset):
        def __getitem__(self, row):
            return data[0][row] + random.random(), data[1][row]

    loader, recipe = DataLoader(Jittered(*data), 10), Recipe(1, 10, 0.1)
    first, second = (train(mlp(16, 3), loader, recipe, checkpoint=tmp_path / "a") for _ in range(2))
    assert first == second


@pytest.mark.parametrize(
    ("loss", "cure"), [(PGD(0.1), r"AT\(attack\)"), (nn.CrossEntropyLoss(), "takes logits")]
)
def test_what_is_not_a_loss_is_named(data, loss, cure):
    with pytest.raises(TypeError, match=cure):
        train(mlp(16, 3), data, Recipe(1, 10, 0.1), loss)


def test_every_sample_is_seen_once_with_its_latent_and_never_alone(device):
    seen = []

    def loss(model, x, y, latents):
        assert x.device.type == device.type
        assert torch.equal(x, latents)
        seen.append(x)
        return model(x).sum()

    x = torch.arange(21.0)[:, None]
    model, state = mlp(1, 2), torch.get_rng_state()
    train(model, (x, torch.zeros(21).long(), x), Recipe(1, 10, 0.0), loss)
    assert [len(batch) for batch in seen] == [10, 11]
    assert torch.cat(seen).flatten().sort().values.tolist() == list(range(21))
    assert torch.equal(torch.get_rng_state(), state)


def test_a_loss_that_is_not_finite_stops_the_run(data):
    with pytest.raises(FloatingPointError, match="epoch 1"):
        train(mlp(16, 3), data, Recipe(3, 10, 0.1), lambda model, x, y: model(x).sum() * torch.nan)


def test_a_clip_of_zero_is_no_clip(data):
    start = mlp(16, 3)
    zero, none = (train(copy.deepcopy(start), data, Recipe(2, 10, 0.1, clip=c)) for c in (0, None))
    assert zero.losses == none.losses


def test_another_lambda_is_another_run(data, tmp_path):
    def run(loss):
        return train(mlp(16, 3), data, Recipe(1, 10, 0.1), loss, checkpoint=tmp_path / "run.pt")

    assert run(lambda model, x, y: model(x).mean()) == run(lambda model, x, y: model(x).mean())
    with pytest.raises(ValueError, match="another run"):
        run(lambda model, x, y: model(x).std())


def test_a_negative_label_is_refused(data):
    with pytest.raises(ValueError, match="-100 is negative"):
        train(mlp(16, 3), (data[0], torch.full_like(data[1], -100)), Recipe(1, 10, 0.1))
