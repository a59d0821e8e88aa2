import hashlib
import tarfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from advgeo.data import MissingDataError, cifar, cifar10, data_folder


@pytest.fixture
def archive(tmp_path, monkeypatch, empty_data, local_server):
    """A served CIFAR-10 of one image a batch, whose planes hold 0, 51 and 255."""
    folder, path = tmp_path / "cifar-10-batches-bin", tmp_path / "cifar.tar.gz"
    folder.mkdir()
    for label, name in enumerate([*cifar.BATCHES["train"], *cifar.BATCHES["test"]]):
        (folder / name).write_bytes(bytes([label] + [0] * 1024 + [51] * 1024 + [255] * 1024))
    with tarfile.open(path, "w:gz") as files:
        files.add(folder, folder.name)
    monkeypatch.setattr(cifar, "IMAGES_A_BATCH", 1)
    monkeypatch.setattr(cifar, "CIFAR10_URL", f"{local_server}/{path.name}")
    monkeypatch.setattr(cifar, "CIFAR10_MD5", hashlib.md5(path.read_bytes()).hexdigest())
    return path


def test_the_archive_is_downloaded_and_read_plane_by_plane(archive):
    x, y = cifar10("train")
    assert (y.tolist(), cifar10("test")[1].tolist()) == ([0, 1, 2, 3, 4], [5])
    torch.testing.assert_close(x, torch.tensor([0, 0.2, 1]).view(3, 1, 1).expand(5, 3, 32, 32))


def test_a_truncated_download_leaves_nothing(archive, empty_data):
    archive.write_bytes(archive.read_bytes()[:100])
    with pytest.raises(MissingDataError, match=r"unpack it as .*cifar-10-batches-bin.*MD5"):
        cifar10("test")
    assert list(empty_data.iterdir()) == []


def test_a_truncated_batch_is_named(archive, empty_data):
    cifar10("test")
    (empty_data / "cifar-10-batches-bin" / "data_batch_3.bin").write_bytes(b"")
    with pytest.raises(MissingDataError, match=r"data_batch_3\.bin is missing or is not a whole"):
        cifar10("train")


@pytest.mark.skipif(
    not (data_folder() / "cifar-10-batches-bin").exists(), reason="CIFAR-10 is not on disk"
)
def test_the_real_training_set_has_the_published_channel_means():
    x, y = cifar10("train")
    assert y.bincount().tolist() == [5000] * 10
    assert x.mean((2, 3)).mean(0).tolist() == pytest.approx([0.4914, 0.4822, 0.4465], abs=1e-4)


def test_processes_that_start_together_download_once(archive):
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(cifar10, ["test"] * 3)
    assert all(torch.equal(first[0], x) for x, _ in others)
