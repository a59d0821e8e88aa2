import torch

from advgeo.manifold.replay import Replayed


def test_every_call_takes_exactly_one_step_on_its_own_batch(device):
    total = torch.zeros(1, device=device)
    step = Replayed(lambda batch: total.add_(batch).clone())
    sums = [float(step(torch.tensor([float(n)], device=device))) for n in range(1, 9)]
    assert sums == [n * (n + 1) / 2 for n in range(1, 9)]


def test_every_call_draws_new_random_numbers(device):
    step = Replayed(torch.rand_like)
    assert len({float(step(torch.zeros(1, device=device))) for _ in range(8)}) == 8
