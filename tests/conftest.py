import pytest
import torch

from advgeo.device import default_device


@pytest.fixture
def device():
    """CUDA if there is one, so the same tests cover it."""
    return default_device()


@pytest.fixture(autouse=True)
def _repeatable(monkeypatch, tmp_path):
    torch.manual_seed(0)
    monkeypatch.setenv("ADVGEO_CACHE", str(tmp_path / "cache"))
