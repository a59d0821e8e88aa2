"""The top Fisher eigenpair, against one backward pass a class and a batched power iteration."""

from functools import partial

import torch
from torch.nn import functional as F

from advgeo import fisher
from advgeo.device import full_precision
from benchmarks import subjects
from benchmarks.timing import Row, elapsed, race, times

COSINE = 0.999
TIMED_CLASSES = 20  # of 1,000: every backward pass costs the same


def class_gradients(model, x, classes=None):
    """The rows √p_i ∇ log p_i, for all the classes or for the first few."""
    x = x.detach().requires_grad_()
    log_p = model(x).log_softmax(1)
    columns = log_p.unbind(1)[:classes]
    rows = [torch.autograd.grad(column.sum(), x, retain_graph=True)[0] for column in columns]
    return (log_p.detach()[:, :classes, None] / 2).exp() * torch.stack(rows, 1).flatten(2)


def power_iteration(rows, steps=None, until=None):
    """v ← AᵀAv, for `steps` steps or until every sample is within COSINE of `until`."""
    generator = torch.Generator().manual_seed(0)
    v = torch.rand(len(rows), 1, rows.shape[2], generator=generator).to(rows)
    done = 0
    while done < (steps or 1000):
        done += 1
        v = F.normalize((v @ rows.mT) @ rows, dim=2, eps=1e-30)
        if until is not None and (v * until).sum(2).abs().min() >= COSINE:
            break
    return v, done


def _row(case, count, peer, ours, cosine, floor):
    cells = {
        "Model": case.name,
        "Batch": str(count),
        "Baseline": elapsed(peer),
        "advgeo": elapsed(ours),
        "Worst cosine": f"{cosine:.4f}",
        "Ratio": times(peer / ours),
        "Floor": f"{floor}×",
    }
    return Row(cells, peer / ours >= floor and cosine >= COSINE)


def _dense_top(rows):
    rows = rows.double()
    return F.normalize(torch.linalg.eigh(rows @ rows.mT)[1][..., -1:].mT @ rows, dim=2).float()


def _worst_cosine(spectrum, truth):
    return (spectrum.vectors[: len(truth)].flatten(2) * truth).sum(2).abs().min().item()


def ten_classes():
    """The baseline is told in advance how many power steps it needs, and checks nothing."""

    def baseline(model, x, steps):
        return power_iteration(class_gradients(model, x), steps)

    for case in subjects.lenet(), subjects.small_resnet():
        for count in case.sizes:
            model, x = case.model, case.x[:count]
            with full_precision():
                rows = class_gradients(model, x)
                truth = _dense_top(rows)
                _, steps = power_iteration(rows, until=truth)
                seconds, results = race(
                    peer=partial(baseline, model, x, steps), ours=partial(fisher.spectrum, model, x)
                )
            yield _row(case, count, *seconds.values(), _worst_cosine(results["ours"], truth), 2)


def thousand_classes():
    """The baseline is its backward passes alone. The cosine is that of the first image."""
    case = subjects.resnet18()
    with full_precision():
        truth = _dense_top(class_gradients(case.model, case.x[:1]))
        for count in case.sizes:
            seconds, results = race(
                none=partial(class_gradients, case.model, case.x[:count], 1),
                some=partial(class_gradients, case.model, case.x[:count], 1 + TIMED_CLASSES),
                ours=partial(fisher.spectrum, case.model, case.x[:count]),
            )
            peer = seconds["none"] + (seconds["some"] - seconds["none"]) * 999 / TIMED_CLASSES
            cosine = _worst_cosine(results["ours"], truth)
            yield _row(case, count, peer, seconds["ours"], cosine, 30)
