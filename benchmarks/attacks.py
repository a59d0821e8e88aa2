"""The speed and the strength of PGD and APGD."""

from functools import partial

from advgeo import evaluate
from advgeo.attacks import APGD, PGD
from advgeo.device import default_device, has_fast_bfloat16
from benchmarks import peers, subjects
from benchmarks.timing import Row, elapsed, race, times

MOST_WEAKER = 0.005


def _evaluated(model, x, y, attack):
    return evaluate(model, (x, y), {"a": attack}, progress=False).correct["a"].float().mean().item()


def _raced(case, count, steps, with_evaluate):
    """Seconds of the fastest peer, of a full call and of `evaluate`, and the row's first cells."""
    model, x, y, eps = case.model, case.x[:count], case.y[:count], case.eps
    attack = PGD(eps, eps / 4, steps, seed=0)
    rivals = {n: partial(p, model, x, y, eps, eps / 4, steps) for n, p in peers.PGD_PEERS.items()}
    rivals["call"] = partial(attack, model, x, y)
    if with_evaluate:
        rivals["evaluate"] = partial(_evaluated, model, x, y, attack)
    seconds, results = race(**rivals)
    fastest = min(peers.PGD_PEERS, key=seconds.get)
    cells = {
        "Model": case.name,
        "Batch": str(count),
        "Fastest peer": f"{fastest}, {elapsed(seconds[fastest])}",
    }
    return seconds[fastest], seconds, results, cells


def evaluation(undefended=(subjects.lenet, subjects.small_resnet, subjects.resnet18)):
    """`evaluate` with PGD-50."""
    for build, floor in (subjects.robust_lenet, 2), *((build, 10) for build in undefended):
        for count in build().sizes:
            peer, seconds, results, cells = _raced(build(), count, 50, with_evaluate=True)
            ratio = peer / seconds["evaluate"]
            cells |= {
                "advgeo": elapsed(seconds["evaluate"]),
                "Survive": f"{results['evaluate']:.0%}",
                "Faster steps": times(peer / seconds["call"]),
                "Stopping early": times(seconds["call"] / seconds["evaluate"]),
                "Ratio": times(ratio),
                "Floor": f"{floor}×",
            }
            yield Row(cells, ratio >= floor)


def offline_evaluation():
    return evaluation((subjects.lenet, subjects.small_resnet))


def steps():
    """Every step of PGD-10 on batch-norm networks."""
    floor = 2 if has_fast_bfloat16(default_device()) else 1
    for case in subjects.small_resnet(), subjects.resnet18():
        for count in case.sizes:
            peer, seconds, _, cells = _raced(case, count, 10, with_evaluate=False)
            ratio = peer / seconds["call"]
            cells |= {"advgeo": elapsed(seconds["call"]), "Ratio": times(ratio)}
            yield Row(cells | {"Floor": f"{floor}×"}, ratio >= floor)


def strength():
    """Accuracy under attack on 1,000 digits, at budgets that leave some standing."""
    robust, plain, normed = subjects.robust_lenet(), subjects.lenet(), subjects.small_resnet()
    trials = [(robust, "linf", 0.2), (robust, "l2", 2.0), (plain, "linf", 0.1), (plain, "l2", 1.5)]
    for case, norm, eps in trials:
        yield _pgd_strength(case, norm, eps, 50)
        theirs = {"pyautoattack": peers.autoattack_apgd(case.model, case.x, case.y, eps, norm)}
        yield _strength(case, f"APGD, {norm} {eps:g}", APGD(eps, norm=norm), theirs)
    yield _pgd_strength(normed, "linf", 0.02, 10)


def _pgd_strength(case, norm, eps, count):
    theirs = {
        name: peer(case.model, case.x, case.y, eps, eps / 4, count, norm)
        for name, peer in peers.PGD_PEERS.items()
    }
    return _strength(
        case, f"PGD-{count}, {norm} {eps:g}", PGD(eps, eps / 4, count, norm=norm), theirs
    )


def _strength(case, name, attack, theirs):
    ours = _evaluated(case.model, case.x, case.y, attack)
    cells = {
        "Model": case.name,
        "Attack": name,
        "Peers": "; ".join(f"{peer} {accuracy:.1%}" for peer, accuracy in theirs.items()),
        "advgeo": f"{ours:.1%}",
    }
    return Row(cells, ours <= min(theirs.values()) + MOST_WEAKER + 1e-6)
