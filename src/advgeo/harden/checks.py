"""Faults that would otherwise come to light after hours of work, or never."""

from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from advgeo.attacks import FGSM
from advgeo.files import atomic_path
from advgeo.studies.dmat.models import check_outputs
from advgeo.studies.dmat.study import DmatStudy
from advgeo.studies.om_imagenet.own import OwnGenerator
from advgeo.subject import logits_of

WORK = "advgeo-records"  # the folder, inside a run's own, that lets it resume
SMALLEST_SIDE = {"lpips": 16, "random-features": 8}


def check_folder(folder: Path, images: Path) -> None:
    if folder.resolve().is_relative_to(images.resolve()):
        raise ValueError(f"{folder} is inside the folder of images, and would become a class.")
    if folder.is_file() or (any(folder.glob("[!.]*")) and not (folder / WORK).is_dir()):
        raise ValueError(f"{folder} holds other files. Name a new folder, or an earlier run's.")


def check_networks(study: DmatStudy) -> None:
    generator, work = study.manifold.projector.generator, study.store.cache
    if (size := generator.image_size) < (least := SMALLEST_SIDE[generator.perceptual]):
        raise ValueError(f"The generator draws {size} px, and its loss needs {least} or more.")
    if study.network:
        check_outputs(study.network.module, generator)
        ramp = torch.linspace(0, 1, 3 * size * size).view(1, 3, size, size)
        logits = logits_of(study.network.module, ramp)
        _check_attackable(study.network.module, size)
        _check_unedited("model", f"{study.network.checksum}-{size}", logits, work)
    if isinstance(generator, OwnGenerator):
        images = generator.manifold.render(generator.manifold.sample_latents(4))
        _check_unedited("generator", generator.checksum, images, work)


def _check_attackable(network: nn.Module, size: int) -> None:
    images = torch.linspace(0, 1, 8 * 3 * size * size).view(8, 3, size, size)
    FGSM(0.01).perturb(network, images, torch.zeros(8, dtype=torch.long))


def _check_unedited(name: str, checksum: str, outputs: Tensor, work: Path) -> None:
    """A checksum of layers and weights cannot see an edit to `forward`, but the outputs can."""
    path, outputs = work / "probes" / f"{name}-{checksum}.safetensors", outputs.cpu().contiguous()
    if not path.exists():
        with atomic_path(path) as scratch:
            scratch.write_bytes(safetensors.torch.save({"outputs": outputs}))
    before = safetensors.torch.load_file(path)["outputs"]
    if before.shape != outputs.shape or (outputs - before).norm() > 0.01 * before.norm():
        raise ValueError(
            f"The {name} has the same layers and weights as when {work.parent} was begun, but "
            "gives other outputs. Restore its code, or name a new folder."
        )
