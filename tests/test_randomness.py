import torch
from scipy import stats

from advgeo.randomness import Draws, seeded


def test_a_samples_numbers_depend_on_its_index_alone():
    def two_draws(indices):
        draws = Draws((7,), torch.tensor(indices), torch.zeros(()))
        return torch.cat([draws.uniform(3), draws.normal(4)], 1)

    everything = two_draws(range(10))
    assert torch.equal(two_draws([3, 4, 8]), everything[[3, 4, 8]])
    assert len(everything.unique()) == everything.numel()


def test_draws_have_their_distributions():
    draws = Draws((0,), torch.arange(100), torch.zeros(()))
    assert stats.kstest(draws.uniform(50, low=-1).flatten(), stats.uniform(-1, 2).cdf).pvalue > 0.01
    assert stats.kstest(draws.normal(50).flatten(), stats.norm.cdf).pvalue > 0.01
    assert draws.integers(9, low=2, high=4).unique().tolist() == [2, 3, 4]


def test_seeded_repeats_and_restores(device):
    def numbers(*seeds):
        with seeded(*seeds, device=device):
            return torch.rand(3).tolist() + torch.rand(3, device=device).tolist()

    expected = torch.rand(2, device=device)
    torch.manual_seed(0)
    assert numbers(1, 2) == numbers(1, 2) != numbers(2, 1)
    assert torch.equal(torch.rand(2, device=device), expected)
