"""What an attack works on, and what it finds."""

from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import torch
from torch import Tensor

from advgeo.randomness import Draws


@dataclass(frozen=True)
class Scene:
    """Checked samples on the model's device. Indexing selects samples from every part."""

    x: Tensor
    y: Tensor
    logits: Tensor  # the model's on x, or no columns if the attack does not read them
    indices: Tensor  # places in the data set, ascending, on the CPU
    eps: Tensor
    step_size: Tensor
    bounds: tuple[Tensor, Tensor]
    seed: int
    latents: Tensor | None = None
    wants_verdicts: bool = True
    # A threat model's own per-sample tensors: fixed ingredients, or the state of its steps.
    state: dict[str, Tensor] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Tensor | slice) -> Self:
        parts: dict[str, Any] = {part.name: getattr(self, part.name) for part in fields(self)}
        chosen: dict[str, Any] = {
            name: part[rows.cpu() if name == "indices" and isinstance(rows, Tensor) else rows]
            for name, part in parts.items()
            if isinstance(part, Tensor)
        }
        return replace(self, **chosen, state={k: part[rows] for k, part in self.state.items()})

    def split(self, size: int) -> list[Self]:
        if len(self) <= size:
            return [self]
        return [self[start : start + size] for start in range(0, len(self), size)]

    def draws(self, run: int = 0) -> Draws:
        return Draws((self.seed, run), self.indices, self.x)

    def clip(self, images: Tensor) -> Tensor:
        return images.clamp(*self.bounds)

    def to_unit(self, images: Tensor) -> Tensor:
        """Images rescaled so that the bounds become 0 and 1."""
        low, high = self.bounds
        return (images - low) / (high - low)

    def from_unit(self, images: Tensor) -> Tensor:
        """The inverse of `to_unit`, clipped to the bounds."""
        return torch.lerp(*self.bounds, images.clamp(0, 1))


@dataclass(frozen=True)
class Outcome:
    """The point found for each sample, as judged by the caller's model."""

    inputs: Tensor
    fooled: Tensor
    score: Tensor  # the attack's objective there
    flat: Tensor  # whether the gradient was zero

    @classmethod
    def unattacked(cls, scene: Scene) -> Self:
        """A blank that any attempt improves on."""
        nothing = torch.zeros_like(scene.y, dtype=torch.bool)
        return cls(scene.x.clone(), nothing, torch.full_like(scene.eps, -torch.inf), ~nothing)

    def improve(self, rows: Tensor, attempt: Self) -> None:
        """Take the points of an `attempt` on `rows` wherever they are better."""
        better = outranks(attempt.fooled, attempt.score, self.fooled[rows], self.score[rows])
        better = better.nonzero()[:, 0]
        taken = rows[better]
        self.inputs[taken] = attempt.inputs[better]
        self.fooled[taken] = attempt.fooled[better]
        self.score[taken] = attempt.score[better].to(self.score.dtype)
        self.flat[rows] &= attempt.flat


def outranks(fooled: Tensor, score: Tensor, other_fooled: Tensor, other_score: Tensor) -> Tensor:
    """A point that fools the model beats one that does not; otherwise the higher score wins."""
    return torch.where(fooled == other_fooled, score >= other_score, fooled)
