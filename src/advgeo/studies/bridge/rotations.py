"""OPP with a Q that is drawn anew for each image, and what a random Q does to eigenvectors."""

import copy
from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor, nn

from advgeo.evaluation import Report
from advgeo.models import OPP, Ensemble, haar_orthogonal
from advgeo.randomness import seeded
from advgeo.studies.fisher_paper.attacked import Trial
from advgeo.studies.fisher_paper.spectra import Overlap, top_pairs
from advgeo.studies.fisher_paper.variants import SIDE, Variant
from advgeo.studies.store import Store

Knowledge = Literal["one Q", "fresh draws", "averaged"]


class DrawnOPP(OPP):
    """`count` rotations, of which each image meets one at random, in training and after it."""

    def __init__(self, height: int, count: int) -> None:
        super().__init__(height)
        self.Q = torch.stack([haar_orthogonal(height) for _ in range(count)])

    def fit(self, x: Tensor) -> Self:
        with seeded(0, device=x.device):
            return super().fit(x)

    def rotate(self, x: Tensor) -> Tensor:
        return self.Q[torch.randint(len(self.Q), (len(x), 1), device=x.device)] @ x

    def members(self) -> list[Self]:
        """A layer for each rotation, which always draws that one."""
        members = [copy.deepcopy(self) for _ in self.Q]
        for member, rotation in zip(members, self.Q, strict=True):
            member.Q = rotation[None]
        return members


@dataclass(frozen=True, kw_only=True)
class Drawing(Variant):
    count: int

    kind = "drawing"

    def __str__(self) -> str:
        return f"{self.dataset} LeNet, one of {self.count} Qs, seed {self.seed}"

    def first_layer(self) -> OPP:
        with seeded(self.seed, SIDE):
            return DrawnOPP(SIDE, self.count)


@dataclass(frozen=True, kw_only=True)
class DrawnTrial(Trial):
    """An attacker who has the target's weights, but cannot foresee the draw that will score them.

    They attack one of its Qs, or a fresh draw at each step, or the mean of the logits over all.
    """

    knowledge: Knowledge

    kind = "drawn-trial"

    def __str__(self) -> str:
        return f"{', '.join(self.attacks)} on {self.target}, with {self.knowledge}"

    def _sides(self, store: Store, body: nn.Module) -> tuple[nn.Module, nn.Module | None]:
        layer, network = body.children()
        assert isinstance(layer, DrawnOPP)
        fixed = [nn.Sequential(member, network) for member in layer.members()]
        sources = {"one Q": fixed[0], "fresh draws": body, "averaged": Ensemble(fixed)}
        return body, sources[self.knowledge]

    def _measure(self, store: Store, count: int | None) -> Report:
        # Fewer images would meet other draws.
        return super()._measure(store, None)


def expected_squared_cosine(u: Tensor, v: Tensor) -> Tensor:
    """E ⟨u, Qv⟩² for batches of unit images, over a uniform rotation Q of their n rows.

    ⟨u, Qv⟩ = tr(Q v uᵀ), and E Q_ij Q_kl = δ_ik δ_jl / n, so it is ‖v uᵀ‖² / n.
    """
    return (v @ u.mT).sum(1).square().sum((1, 2)) / u.shape[2]


@dataclass(frozen=True)
class RotatedOverlap(Overlap):
    """The squared cosine of two models' top eigenvectors, and its mean over rotations of one."""

    kind = "rotated-overlap"

    def __str__(self) -> str:
        return f"rotated {super().__str__()}"

    def _measure(self, store: Store, count: int) -> dict[str, Tensor]:
        u, v = (top_pairs(model, store, count, 1)[1][:, 0] for model in (self.model, self.other))
        measured = (u * v).sum((1, 2, 3)).square()
        return {"squared cosines": torch.stack([measured, expected_squared_cosine(u, v)], 1)}
