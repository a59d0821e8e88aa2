"""Where work runs, and what the hardware there is good at."""

import itertools
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn


def default_device() -> torch.device:
    """The device that `ADVGEO_DEVICE` names, or else CUDA, an Apple GPU or the CPU."""
    if named := os.environ.get("ADVGEO_DEVICE"):
        return torch.device(named)
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def device_of(module: nn.Module, default: torch.device | None = None) -> torch.device:
    """The device of a module's tensors; `default`, or the CPU, if it has none."""
    for tensor in itertools.chain(module.parameters(), module.buffers()):
        return tensor.device
    return default or torch.device("cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 in hardware; emulation is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """Convolutions and matrix products in bfloat16, where the hardware has it."""
    fast = has_fast_bfloat16(device)
    # CUDA graphs cannot replay autocast's cache of weights.
    return torch.autocast(device.type, torch.bfloat16, enabled=fast, cache_enabled=False)


@contextmanager
def full_precision() -> Iterator[None]:
    """True float32 convolutions: by default, cuDNN rounds their inputs to ten bits (TF32)."""
    convolutions = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    before, convolutions.fp32_precision = convolutions.fp32_precision, "ieee"
    try:
        yield
    finally:
        convolutions.fp32_precision = before


def widened(tensor: Tensor) -> Tensor:
    """The tensor in float64: on the CPU if it came from an Apple GPU, which has none."""
    return (tensor.cpu() if tensor.device.type == "mps" else tensor).double()


def describe(device: torch.device) -> str:
    """The hardware's name, for records and benchmarks."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text(encoding="utf-8").splitlines() if cpuinfo.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    processor = names[0] if names else platform.processor()
    if device.type == "cpu":
        return f"{processor}, {torch.get_num_threads()} threads"
    return f"{processor}, {device.type}"
