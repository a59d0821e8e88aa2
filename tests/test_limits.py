"""Each limit that the book states is refused at the door."""

import struct
import zlib

import pytest
import torch
from torch import nn

from advgeo import fisher
from advgeo.attacks import PGD
from advgeo.audit import audit
from advgeo.data.images import open_image
from advgeo.manifold import Architecture, CurvatureDescent
from advgeo.manifold.base import Adopted
from advgeo.studies.profile import load_profile
from advgeo.studies.registry import dmat_study
from advgeo.studies.store import Store
from advgeo.training import Recipe


def rerun(**changes):
    return dmat_study(load_profile(), Store()).with_settings(**changes)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PGD(0.1, steps=10**5 + 1), "at most 100,000"),
        (lambda: PGD(0.1, restarts=10**12), "at most 1,000"),
        (lambda: CurvatureDescent(10**4 + 1), "at most 10,000"),
        (lambda: Architecture((8,) * 10, 8, 1), "2048 px"),
        (lambda: Adopted(nn.Identity(), (3, 256, 256)), "16,384 entries"),
        (lambda: Adopted(nn.Identity(), (-1,)), "from 1 to"),
        (lambda: Recipe(10**9, 8, 0.1), "at most 100,000,000"),
        (lambda: Recipe(1, 8, 0.1, momentum=9), "momentum"),
        (lambda: fisher.spectrum(nn.Linear(5, 3), torch.rand(1, 5), top=3), "at most 2"),
        (lambda: audit("book:OPP", ".", steps="1e15"), "steps"),
        (lambda: audit("book:OPP", ".", epsilon="1e999"), "finite"),
        (lambda: audit("net:build", ".", size=2049), "2048"),
        (lambda: rerun(seeds=1001), "seeds"),
        (lambda: rerun(train_epsilon=4), "you may mean 4/255"),
    ],
)
def test_an_absurd_setting_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("side", [9000, 32000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    header = chunk(b"IHDR" + struct.pack(">II5B", side, side, 8, 6, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(ValueError, match=r"huge\.png.*pixels.*limit"):
        open_image(tmp_path / "huge.png")
