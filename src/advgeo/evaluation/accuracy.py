"""Accuracy under attack, white-box or by transfer."""

from collections.abc import Mapping
from dataclasses import replace

import torch
from torch import Tensor, nn
from tqdm import tqdm

from advgeo import distributed
from advgeo.attacks.base import Attack, Pool, pools
from advgeo.attacks.budgets import budget_length, is_zero
from advgeo.attacks.one_step import OneStep
from advgeo.attacks.scene import Scene
from advgeo.borrowing import borrowed
from advgeo.checks import check_seed
from advgeo.data.batches import Data, batches, is_in_memory, is_shuffled
from advgeo.device import device_of
from advgeo.evaluation.report import WORST_CASE, Report
from advgeo.masking import warn_of_flat_gradients
from advgeo.randomness import seeded
from advgeo.subject import Subject


def evaluate(
    model: nn.Module,
    data: Data,
    attacks: Mapping[str, Attack],
    *,
    source: nn.Module | None = None,
    seed: int = 0,
    batch_size: int | None = None,
    progress: bool = True,
) -> Report:
    """Score `model` on `data` under each named attack, on the model's device.

    With a `source`, attacks run in full on that model and are then shown to `model`. Without,
    an iterative attack breaks a sample as soon as its clean image or any iterate fools the
    model. `seed` serves the attacks that have none of their own.
    """
    _check_attacks(attacks)
    check_seed(seed)
    if is_shuffled(data) and any(budget_length(attack.eps) for attack in attacks.values()):
        raise ValueError("Budgets for each sample need a fixed order, but the DataLoader shuffles.")
    if is_in_memory(data):
        for attack in attacks.values():
            attack.check_sample_count(len(next(batches(data))[0]))
    attacked = model if source is None else source
    generators = [module for attack in attacks.values() for module in attack.modules()]
    places: list[Tensor] = []
    found: list[Tensor] = []
    total = len(distributed.own_rows(len(data[0]))) if is_in_memory(data) and data else None  # type: ignore[index]
    hidden = not (progress and distributed.is_first())
    bar = tqdm(desc="evaluate", total=total, delay=2, leave=False, disable=hidden)
    # Seeded throughout, for loaders that shuffle and for models that draw random numbers.
    with borrowed(model, attacked, *generators), seeded(seed, device=device_of(attacked)), bar:
        target = None
        for pool in pools(attacked, data, batch_size, distributed.own_rows):
            if source is None:
                columns = [(pool.logits.argmax(1) == pool.y).cpu()]
            else:
                target = target or _transfer_target(model, pool)
                columns = [_is_right(target, pool.x, pool.y)]
            directions: dict[str, Tensor] = {}
            for attack in attacks.values():
                scene = attack.scene(pool, seed)
                right, stuck = _verdicts(attack, pool.subject, scene, target, directions)
                columns += [right, stuck.cpu() & right]
            places.append(pool.indices)
            found.append(torch.stack(columns, 1))
            bar.update(len(pool.x))
    clean, *rest = distributed.joined(found)[distributed.joined(places).argsort()].T.contiguous()
    for (name, attack), flat in zip(attacks.items(), rest[1::2], strict=True):
        attack.check_sample_count(len(clean))
        warn_of_flat_gradients(flat, f"{name}: ")
    return Report(clean, dict(zip(attacks, rest[::2], strict=True)))


def _verdicts(
    attack: Attack,
    subject: Subject,
    scene: Scene,
    target: Subject | None,
    directions: dict[str, Tensor],
) -> tuple[Tensor, Tensor]:
    """Which samples stay right, and which gave the attack no gradient."""
    if isinstance(attack, OneStep):
        # A sweep over budgets shares one direction.
        settings = repr([replace(attack, eps=0), *map(id, attack.modules())])
        if settings not in directions:
            directions[settings] = attack.direction(subject, scene)
        inputs = attack.point(subject, scene, directions[settings])
        return _is_right(target or subject, inputs, scene.y), is_zero(directions[settings])
    outcome = attack.run(subject, scene, stop_early=target is None)
    right = ~outcome.fooled.cpu() if target is None else _is_right(target, outcome.inputs, scene.y)
    return right, outcome.flat


def _is_right(subject: Subject, x: Tensor, y: Tensor) -> Tensor:
    return subject.logits(x.to(subject.device)).argmax(1).cpu() == y.cpu()


@torch.no_grad()
def _transfer_target(model: nn.Module, pool: Pool) -> Subject:
    target = Subject(model, pool.x, pool.subject.batch_size())
    if target.classes != pool.subject.classes:
        raise ValueError(
            f"The model has {target.classes} classes but the source has {pool.subject.classes}."
        )
    return target


def _check_attacks(attacks: Mapping[str, Attack]) -> None:
    if not isinstance(attacks, Mapping) or not all(isinstance(a, Attack) for a in attacks.values()):
        raise TypeError('attacks must map names to attacks, as in {"PGD": PGD(eps=4 / 255)}.')
    if WORST_CASE in attacks:
        raise ValueError(f"The name {WORST_CASE!r} is kept for all the attacks together.")
