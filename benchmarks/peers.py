"""The other libraries' attacks, each giving the share of samples that stay right."""

import foolbox
import torch
import torchattacks
from pyautoattack import AutoAttack


@torch.no_grad()
def accuracy(model, inputs, y):
    return (model(inputs).argmax(1) == y).float().mean().item()


def torchattacks_pgd(model, x, y, eps, step_size, steps, norm="linf"):
    kind = torchattacks.PGD if norm == "linf" else torchattacks.PGDL2
    return accuracy(model, kind(model, eps, step_size, steps)(x, y), y)


def foolbox_pgd(model, x, y, eps, step_size, steps, norm="linf"):
    kind = foolbox.attacks.LinfPGD if norm == "linf" else foolbox.attacks.L2PGD
    wrapped = foolbox.PyTorchModel(model, bounds=(0, 1), device=x.device)
    _, _, fooled = kind(abs_stepsize=step_size, steps=steps)(wrapped, x, y, epsilons=eps)
    return 1 - fooled.float().mean().item()


def autoattack_apgd(model, x, y, eps, norm="linf"):
    """APGD on cross-entropy, then on nine targets, as in the standard AutoAttack."""
    attack = AutoAttack(model, eps=eps, norm=norm.capitalize(), seed=0, device=x.device)
    attack.attacks_to_run = ["apgd-ce", "apgd-t"]
    inputs, _ = attack.run_standard_evaluation(x, y, batch_size=1000 if x.is_cuda else 250)
    return accuracy(model, inputs, y)


PGD_PEERS = {"torchattacks": torchattacks_pgd, "foolbox": foolbox_pgd}
