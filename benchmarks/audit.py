"""The whole `advgeo audit` command with its defaults, on ImageNet photos.

It runs only when named, since it needs `imagenet-photos` in the data folder: any ImageNet images,
in a folder for each WordNet id.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import timm
import torch

from advgeo.data import data_folder
from benchmarks.timing import Row, elapsed, race

MODEL = "resnet18.a1_in1k"
MOST_SECONDS_AN_IMAGE = 600 / 26


def whole_command():
    photos = data_folder() / "imagenet-photos"
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "advgeo", "audit", "--model", f"timm:{MODEL}"]
        command += ["--images", photos, "--out", Path(scratch) / "report.html"]
        seconds, _ = race(ours=lambda: subprocess.run(command, check=True, capture_output=True))
        clean = json.loads((Path(scratch) / "report.json").read_bytes())["accuracy"]["clean"]
    limit, theirs = MOST_SECONDS_AN_IMAGE * clean["n"], _timms_accuracy(photos)
    cells = {
        "Images": str(clean["n"]),
        "Time": elapsed(seconds["ours"]),
        "Limit": elapsed(limit),
        "Clean accuracy": f"{clean['accuracy']:.1%}",
        "timm's own": f"{theirs:.1%}",
    }
    yield Row(cells, seconds["ours"] <= limit and clean["accuracy"] == theirs)


@torch.no_grad()
def _timms_accuracy(photos):
    model = timm.create_model(MODEL, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    indices = {name: index for index, name in enumerate(timm.data.ImageNetInfo().label_names())}
    images = timm.data.ImageDataset(str(photos), class_map=indices, transform=transform)
    return sum(int(model(x[None]).argmax()) == y for x, y in images) / len(images)
