"""Finding the batch norms that can be folded into the convolution before them.

The autograd graph of one forward pass shows them, so the model need not be traceable.
"""

from collections import Counter
from typing import Any, TypeGuard

from torch import Tensor, nn


def foldable(model: nn.Module, logits: Tensor) -> dict[nn.Module, nn.BatchNorm2d]:
    """Each convolution whose output goes to one batch norm and nowhere else, with that norm."""
    convolutions = {p.weight.data_ptr(): p for p in model.modules() if is_plain(p, nn.Conv2d)}
    norms = {
        part.running_mean.data_ptr(): part
        for part in model.modules()
        if is_plain(part, nn.BatchNorm2d) and part.running_mean is not None and not part.training
    }
    users = _users(logits.grad_fn) if norms else Counter()
    owners = {
        node: convolutions.get(_address(node, "weight"))
        or norms.get(_address(node, "running_mean"))
        for node in users
        if "Convolution" in node.name() or "BatchNorm" in node.name()
    }
    calls = Counter(owners.values())
    pairs: dict[nn.Module, Any] = {}
    for node, norm in owners.items():
        source = node.next_functions[0][0]
        conv = owners.get(source)
        only_use = users[source] == calls[conv] == calls[norm] == 1
        if only_use and isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
            pairs[conv] = norm
    return pairs


def is_plain[Kind: nn.Module](module: nn.Module, kind: type[Kind]) -> TypeGuard[Kind]:
    """Whether a module is exactly a `kind`, with nothing added to its behaviour."""
    if type(module) is not kind or "forward" in vars(module):
        return False
    before = module._forward_pre_hooks or module._backward_pre_hooks
    return not (before or module._forward_hooks or module._backward_hooks)


def _users(root: Any) -> Counter:
    """How many operations read each node of the graph."""
    users, waiting = Counter([root]), [root]
    while waiting:
        for source, _ in waiting.pop().next_functions:
            if source is not None:
                users[source] += 1
                if users[source] == 1:
                    waiting.append(source)
    return users


def _address(node: Any, name: str) -> int:
    saved = getattr(node, f"_saved_{name}", None)
    return 0 if saved is None else saved.data_ptr()
