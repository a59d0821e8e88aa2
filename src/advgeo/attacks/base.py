"""What every attack shares: its settings, the checks at the door, and the call."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from advgeo.attacks.budgets import Budget, budget_length, check_budget, per_sample
from advgeo.attacks.scene import Outcome, Scene
from advgeo.borrowing import borrowed
from advgeo.checks import (
    Bounds,
    check_label_range,
    check_seed,
    checked_bounds,
    checked_inputs,
    checked_labels,
)
from advgeo.data.batches import Data, batches
from advgeo.data.streaming import Streamed
from advgeo.device import device_of
from advgeo.masking import warn_of_flat_gradients
from advgeo.randomness import seed_from_global_state, seeded
from advgeo.subject import Subject

BATCHES_A_POOL = 8  # attacked in step, so that the survivors of several batches still fill one


class Result(NamedTuple):
    inputs: Tensor  # the attacked images
    fooled: Tensor  # whether the model's prediction on them differs from y


@dataclass(frozen=True)
class Pool:
    """Some consecutive samples, checked and on the model's device."""

    subject: Subject
    x: Tensor
    y: Tensor
    latents: Tensor | None
    indices: Tensor

    @cached_property
    def logits(self) -> Tensor:
        return self.subject.logits(self.x)


def pools(
    model: nn.Module,
    data: Data,
    batch_size: int | None = None,
    rows_of: Callable[[int], range] = range,
) -> Iterator[Pool]:
    """A borrowed model's data in pieces, so that memory does not grow with its size.

    `rows_of` chooses, from the length of each of its batches, the rows to use.
    """
    subject, seen = None, 0
    for batch in batches(data):
        first = batch[0][:8] if isinstance(batch[0], Streamed) else batch[0]
        subject = subject or Subject(model, first, batch_size)
        size = BATCHES_A_POOL * subject.batch_size()
        labels = checked_labels(batch[1], len(batch[0]))
        check_label_range(labels, subject.classes)
        own = rows_of(len(labels))
        for start in own[::size]:
            rows = slice(start, min(start + size, own.stop))
            x = checked_inputs(batch[0][rows], first=seen + start).to(subject.device)
            latents = None
            if len(batch) == 3:
                latents = checked_inputs(batch[2][rows], "latents", seen + start).to(subject.device)
            indices = seen + torch.arange(rows.start, rows.stop, device="cpu")
            yield Pool(subject, x, labels[rows].to(subject.device), latents, indices)
        seen += len(labels)
    if subject is None:
        raise ValueError("The data is empty: it gave no batch.")


@dataclass(frozen=True)
class Attack(ABC):
    """Immutable settings, called on a model: `attack(model, x, y)`.

    `eps` is one budget or one a sample. `bounds` is the valid range of `x`, per channel if need
    be, or None. With a `seed` a call repeats; without, it draws from torch's global state.
    """

    eps: Budget
    _: KW_ONLY
    bounds: Bounds = (0.0, 1.0)
    seed: int | None = None

    is_random: ClassVar[bool] = True
    steps_in_budget_units: ClassVar[bool] = True  # so a step scales with the budget

    def __post_init__(self) -> None:
        check_budget("eps", self.eps)
        if self.seed is not None:
            check_seed(self.seed)

    def __call__(
        self,
        model: nn.Module,
        x: Tensor,
        y: Tensor,
        latents: Tensor | None = None,
        *,
        batch_size: int | None = None,
    ) -> Result:
        """Perturb every sample, running every step. The result is on the device of `x`."""
        with self.working_on(model):
            scenes = self.scenes(model, x, y, latents, batch_size, self.reads_logits)
            inputs, fooled, flat = self._in_full(scenes, x.device)
        warn_of_flat_gradients(flat & ~fooled)
        return Result(inputs, fooled)

    def perturb(
        self, model: nn.Module, x: Tensor, y: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        """The `inputs` of a call. It saves the forward pass that would judge them."""
        with self.working_on(model):
            scenes = self.scenes(model, x, y, latents, with_logits=self.reads_logits)
            unjudged = (
                (subject, replace(scene, wants_verdicts=False)) for subject, scene in scenes
            )
            inputs, _, flat = self._in_full(unjudged, x.device)
        warn_of_flat_gradients(flat)
        return inputs

    @abstractmethod
    def run(self, subject: Subject, scene: Scene, *, stop_early: bool) -> Outcome:
        """Attack a scene. With `stop_early`, any point that fools the model will do."""

    def modules(self) -> tuple[nn.Module, ...]:
        """The modules, beside the model, that the attack runs."""
        return ()

    @contextmanager
    def working_on(self, model: nn.Module) -> Iterator[None]:
        """Borrow the modules. A `seed` also governs any random numbers that they draw."""
        with borrowed(model, *self.modules()):
            seed = self.seed
            with nullcontext() if seed is None else seeded(seed, device=device_of(model)):
                yield

    @property
    def reads_logits(self) -> bool:
        """Whether a full run needs the clean logits, which cost a forward pass."""
        return False

    def step_sizes(self, eps: Tensor, pool: Pool) -> Tensor:
        return eps

    def scene(self, pool: Pool, default_seed: int, with_logits: bool = True) -> Scene:
        bounds = checked_bounds(self.bounds, pool.x)
        eps = per_sample(self.eps, pool.x, pool.indices)
        return Scene(
            x=pool.x.clamp(*bounds),
            y=pool.y,
            logits=pool.logits if with_logits else pool.x.new_empty(len(pool.x), 0),
            indices=pool.indices,
            eps=eps,
            step_size=self.step_sizes(eps, pool),
            bounds=bounds,
            seed=default_seed if self.seed is None else self.seed,
            latents=pool.latents,
        )

    def scenes(
        self,
        model: nn.Module,
        x: Tensor,
        y: Tensor,
        latents: Tensor | None = None,
        size: int | None = None,
        with_logits: bool = True,
    ) -> Iterator[tuple[Subject, Scene]]:
        seed = seed_from_global_state() if self.is_random and self.seed is None else 0
        self.check_sample_count(len(x))
        for pool in pools(model, (x, y) if latents is None else (x, y, latents), size):
            yield pool.subject, self.scene(pool, seed, with_logits)

    def check_sample_count(self, count: int) -> None:
        if budget_length(self.eps) not in (None, count):
            raise ValueError(f"eps has {budget_length(self.eps)} values for {count} samples.")

    def _in_full(
        self, scenes: Iterator[tuple[Subject, Scene]], device: torch.device
    ) -> list[Tensor]:
        outcomes = (self.run(subject, scene, stop_early=False) for subject, scene in scenes)
        parts = [[part.to(device) for part in (o.inputs, o.fooled, o.flat)] for o in outcomes]
        return [torch.cat(column) for column in zip(*parts, strict=True)]
