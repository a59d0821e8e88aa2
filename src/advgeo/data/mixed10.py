"""Mixed-10: ten super-classes of ImageNet (Engstrom et al. 2019), and a small edition of it.

Both loaders give `(images, labels)` with the images as bytes.
"""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, get_args

import torch
from torch import Tensor

from advgeo.checks import check_choice
from advgeo.data.decoded import mapped_images
from advgeo.data.folders import MissingDataError, data_folder, unpacked
from advgeo.data.images import read_images

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)

# The WordNet ids of each super-class, in label order.
MIXED10 = {
    "dog": "n02085620 n02085782 n02085936 n02086079 n02086240 n02086646",
    "bird": "n01514668 n01514859 n01518878 n01530575 n01531178 n01532829",
    "insect": "n02165105 n02165456 n02167151 n02168699 n02169497 n02172182",
    "monkey": "n02484975 n02486261 n02486410 n02487347 n02488291 n02488702",
    "car": "n02701002 n02814533 n02930766 n03100240 n03594945 n03670208",
    "feline": "n02125311 n02127052 n02128385 n02128757 n02128925 n02129165",
    "truck": "n03345487 n03417042 n03796401 n03930630 n03977966 n04461696",
    "fruit": "n07742313 n11879895 n12144580 n12267677 n12620546 n12768682",
    "fungus": "n12985857 n12998815 n13037406 n13040303 n13044778 n13052670",
    "boat": "n02951358 n03344393 n03447447 n03662601 n04273569 n04612504",
}
TINY_MIXED10 = {
    "dog": "n02085620 n02099601 n02106662",
    "bird": "n01855672 n02002724 n02058221",
    "insect": "n02165456 n02190166 n02206856",
    "monkey": "n02486410 n02481823 n02480495",
    "car": "n02814533 n03100240 n04285008",
    "feline": "n02123045 n02125311 n02129165",
    "truck": "n03796401 n03977966",
    "fruit": "n07747607 n07753592 n07768694",
    "fungus": "n07734744",
    "boat": "n03447447 n03662601",
}
CLASS_NAMES = tuple(MIXED10)

TINY_IMAGENET_URL = "https://cs231n.stanford.edu/tiny-imagenet-200.zip"
TINY_IMAGENET_SHA256 = "6198c8ae015e2b3e007c7841da39ec069199b9aa3bfa943a462022fe5e43c821"
TINY_TRAINING_IMAGES = 450  # of each class's 500; the rest validate


def mixed10(
    split: Split, size: int = 256, count: int | None = None, squash: bool = False
) -> tuple[Tensor, Tensor]:
    """Mixed-10 from `imagenet/train` in the data folder, which holds a folder for each WordNet id.

    As in the DMAT authors' code, the last tenth of each label's files is the test set. Every
    twentieth of the others is held out for validation. `count` takes the first images alone. They
    are mapped from a file in the cache, which at 256 px takes 15 GB for the three splits.
    """
    check_choice("split", split, SPLITS)
    root = data_folder() / "imagenet" / "train"
    files = {}
    for name, ids in MIXED10.items():
        paths = [path for wordnet_id in ids.split() for path in _imagenet_files(root / wordnet_id)]
        cut = len(paths) * 9 // 10
        files[name] = {
            "train": [path for row, path in enumerate(paths[:cut]) if row % 20],
            "validation": paths[:cut:20],
            "test": paths[cut:],
        }[split]
    paths, labels = _shuffled(files)
    return mapped_images(paths[:count], size, squash), labels[:count]


def tiny_mixed10(split: Split, size: int = 32, count: int | None = None) -> tuple[Tensor, Tensor]:
    """26 classes of Tiny ImageNet under Mixed-10's labels, downloaded if need be (248 MB).

    There are 11,700 training, 1,300 validation and 1,300 test images. The test images are Tiny
    ImageNet's `val` folder, since its own test set has no labels.
    """
    check_choice("split", split, SPLITS)
    checksum = f"sha256:{TINY_IMAGENET_SHA256}"
    root = unpacked("Tiny ImageNet", "tiny-imagenet-200", TINY_IMAGENET_URL, checksum)
    try:
        by_id = _tiny_test_files(root) if split == "test" else _tiny_training_files(root, split)
        files = {
            name: [path for wordnet_id in ids.split() for path in by_id[wordnet_id]]
            for name, ids in TINY_MIXED10.items()
        }
        paths, labels = _shuffled(files)
        return read_images(paths[:count], size), labels[:count]
    except (OSError, KeyError, ValueError) as error:
        raise MissingDataError(
            f"{root} is incomplete ({error}). Delete it to download Tiny ImageNet afresh."
        ) from None


def _imagenet_files(folder: Path) -> list[Path]:
    names = sorted(path.name for path in folder.glob("[!.]*") if path.suffix.lower() == ".jpeg")
    if not names:
        raise MissingDataError(
            f"{folder} holds no JPEG files. ImageNet cannot be downloaded without an account: get "
            f"the ILSVRC 2012 training images from image-net.org and unpack or link them at "
            f"{folder.parent}, a folder for each WordNet id, or point ADVGEO_DATA at a folder that "
            "holds imagenet/train."
        )
    return [folder / name for name in names]


def _tiny_training_files(root: Path, split: Split) -> dict[str, list[Path]]:
    numbers = range(TINY_TRAINING_IMAGES) if split == "train" else range(TINY_TRAINING_IMAGES, 500)
    return {
        wordnet_id: [root / f"train/{wordnet_id}/images/{wordnet_id}_{n}.JPEG" for n in numbers]
        for wordnet_id in " ".join(TINY_MIXED10.values()).split()
    }


def _tiny_test_files(root: Path) -> dict[str, list[Path]]:
    files: dict[str, list[Path]] = {}
    annotations = (root / "val" / "val_annotations.txt").read_text(encoding="utf-8")
    for name, wordnet_id, *_ in sorted(line.split() for line in annotations.splitlines()):
        files.setdefault(wordnet_id, []).append(root / "val" / "images" / name)
    return files


def _shuffled(files: Mapping[str, list[Path]]) -> tuple[list[Path], Tensor]:
    """The files in a fixed shuffled order, so that any leading slice is a fair sample."""
    rows = [(path, label) for label, paths in enumerate(files.values()) for path in paths]
    rows.sort(key=lambda row: hashlib.sha256(row[0].name.encode()).digest())
    return [path for path, _ in rows], torch.tensor([y for _, y in rows])
