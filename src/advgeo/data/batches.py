"""The forms that data takes: (x, y), (x, y, w), or a DataLoader of either."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from torch import Tensor
from torch.utils.data import (
    DataLoader,
    Dataset,
    RandomSampler,
    SubsetRandomSampler,
    WeightedRandomSampler,
)

from advgeo.data.streaming import Images

Batch = Sequence[Tensor]
Data = Sequence[Images] | Iterable[Batch]


def is_in_memory(data: Any) -> bool:
    """Whether `data` is a single (x, y) or (x, y, w), and not a source of them."""
    return isinstance(data, tuple | list) and not (data and isinstance(data[0], tuple | list))


def is_shuffled(data: Any) -> bool:
    random = RandomSampler, SubsetRandomSampler, WeightedRandomSampler
    if not isinstance(data, DataLoader):
        return False
    return isinstance(getattr(data.batch_sampler, "sampler", data.sampler), random)


def batches(data: Any) -> Iterator[Batch]:
    """The batches of `data`, each checked to be an (x, y) or an (x, y, w)."""
    expected = "Data must be (x, y), (x, y, w) or a DataLoader of either"
    if isinstance(data, Dataset):
        raise TypeError(f"{expected}. Wrap the data set in torch.utils.data.DataLoader.")
    for batch in [data] if is_in_memory(data) or isinstance(data, Tensor) else data:
        if not isinstance(batch, tuple | list) or len(batch) not in (2, 3):
            raise TypeError(f"{expected}; got a {type(batch).__name__} that is neither.")
        if any(getattr(part, "ndim", 1) == 0 or isinstance(part, int) for part in batch):
            raise ValueError(f"{expected}, each a batch. Pass one sample as x[None] and y[None].")
        if len({len(part) for part in batch}) > 1:
            lengths = " and ".join(str(len(part)) for part in batch)
            raise ValueError(f"{expected}, with equally many of each; got {lengths}.")
        yield batch
