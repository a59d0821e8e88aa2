"""Networks from other people's code and files. No file is unpickled unsafely."""

import copy
import importlib
import importlib.util
import json
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from advgeo.files import atomic_path
from advgeo.randomness import seeded

FORMAT_VERSION = 1


def build(factory: str | nn.Module, weights: Path | str | None = None) -> nn.Module:
    """Call `module:function` or `path/to/file.py:function`, and load `weights` into the result.

    Modules are sought in the working directory too. The call is seeded, so it repeats. A module
    given in its place keeps its own weights: they are loaded into a copy.
    """
    network = factory if weights is None else copy.deepcopy(factory)
    if isinstance(factory, str):
        source, _, name = factory.rpartition(":")
        if not source or not name.isidentifier():
            raise ValueError(f"Expected module:function or file.py:function, not {factory!r}.")
        try:
            with seeded(0):
                if (function := getattr(_imported(source), name, None)) is None:
                    raise ValueError(f"{source} has no function {name!r}.")
                network = function if isinstance(function, nn.Module) else function()
        except SystemExit as stop:
            raise ValueError(
                f"{factory} called sys.exit({stop.code!r}). If it is a script, put its work under "
                "`if __name__ == '__main__'`."
            ) from None
    if not isinstance(network, nn.Module):
        raise ValueError(f"{factory} gave a {type(network).__name__}, not a torch.nn.Module.")
    return network if weights is None else load_weights(network, weights)


def load_weights(network: nn.Module, path: Path | str) -> nn.Module:
    """Fill every weight from a safetensors or state-dict file, which may be inside a checkpoint."""
    weights = _state_dict_in(_read(Path(path).expanduser()), path)
    # DataParallel, torch.compile and Lightning each put a prefix before every name.
    names = list(network.state_dict())
    for prefix in (
        key.removesuffix(names[0]) for key in weights if names and key.endswith(names[0])
    ):
        if weights.keys() == {prefix + name for name in names}:
            weights = {name: weights[prefix + name] for name in names}
            break
    try:
        network.load_state_dict(weights)
    except RuntimeError as error:
        raise ValueError(f"{path} does not fit the network. {str(error)[:600]}") from None
    return network


def save_described(network: nn.Module, path: Path, **description: Any) -> None:
    """A safetensors file whose header says what it is."""
    about = {"format": FORMAT_VERSION} | description
    weights = {
        name: tensor.cpu().clone(memory_format=torch.contiguous_format)
        for name, tensor in network.state_dict().items()
    }
    with atomic_path(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(weights, {"advgeo": json.dumps(about)}))


def description_of(path: Path | str) -> dict[str, Any]:
    """What `save_described` wrote; empty for any other file."""
    try:
        with safetensors.safe_open(Path(path).expanduser(), "pt") as stored:
            return json.loads((stored.metadata() or {}).get("advgeo", "{}"))
    except (OSError, safetensors.SafetensorError):
        return {}


def _imported(source: str) -> ModuleType:
    file = Path(source).expanduser() if source.endswith(".py") else None
    if (folder := str(file.parent.resolve() if file else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        if file is None:
            return importlib.import_module(source)
        spec = importlib.util.spec_from_file_location(f"advgeo_guest_{file.stem}", file)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    except (ModuleNotFoundError, FileNotFoundError) as error:
        raise ValueError(f"{source} cannot be imported: {error}") from None
    return module


def _read(path: Path) -> Any:
    if not path.is_file():
        raise ValueError(f"There is no weights file {str(path)!r}.")
    try:
        if path.suffix.lower() == ".safetensors":
            return safetensors.torch.load_file(path)
        return torch.load(path, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError:
        raise ValueError(
            f"{path} is not a file of tensors alone in the format of PyTorch 1.6 or later, and "
            "unpickling anything else could run code. Save the weights with "
            "torch.save(model.state_dict(), path), or name a safetensors file *.safetensors."
        ) from None
    except (OSError, RuntimeError, EOFError, LookupError, safetensors.SafetensorError) as error:
        raise ValueError(f"{path} cannot be read as weights: {error}") from None


def _state_dict_in(saved: Any, path: Path | str) -> Mapping[str, Tensor]:
    def is_state_dict(part: Any) -> bool:
        tensors = isinstance(part, Mapping) and [isinstance(v, Tensor) for v in part.values()]
        return bool(tensors and all(tensors))

    if is_state_dict(saved):
        return saved
    parts = saved.items() if isinstance(saved, Mapping) else ()
    found = {name: part for name, part in parts if is_state_dict(part)}
    if len(found) != 1:
        held = f"several state dicts ({', '.join(found)})" if found else "no state dict"
        raise ValueError(f"{path} holds {held}. Save the one that you mean by itself.")
    return found.popitem()[1]
