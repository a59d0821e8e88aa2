"""A profile cut to a few steps on a few images, with its networks and image sizes as they are."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from advgeo import distributed
from advgeo.device import default_device
from advgeo.manifold.discriminator import GROUP_SIZE
from advgeo.manifold.gan import GanRecipe
from advgeo.manifold.replay import WARM_UP_CALLS
from advgeo.training import Recipe

SAMPLE = "-sample"  # ends the name of the few images of a data set that a rehearsal uses
BATCH = 2
# The most that a setting of each name may be, wherever it occurs.
LIMITS = {
    **dict.fromkeys(("epochs", "rounds", "seeds", "judge_seeds", "table_seeds"), 1),
    **dict.fromkeys(("known_steps", "unforeseen_steps", "apgd_steps", "l2_steps"), 1),
    **dict.fromkeys(("steps", "baseline_steps", "search_steps", "queries", "accumulate"), 2),
    **dict.fromkeys(("race_images", "calibration_samples", "tangent_samples", "ensemble"), 2),
    **dict.fromkeys(("typical_latents", "pca_components"), 2),
    "learning_rate": 0.01,  # a rate for a large batch may diverge on two images
}


def rehearsed(studies: dict[str, Any]) -> dict[str, Any]:
    """Each study's settings for a rehearsal. Its data sets have other names, so no key is shared
    with a real run."""
    return {name: _shrunk(name, settings) for name, settings in studies.items()}


def _shrunk(name: str, value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        changes = {s.name: _shrunk(s.name, getattr(value, s.name)) for s in fields(value)}
        if "batch_size" in changes:
            changes["batch_size"] = _batch_size(value)
        if "rounds" in changes and default_device().type == "cuda":
            changes["steps"] = WARM_UP_CALLS + 3  # enough to record a CUDA graph and replay it
        return replace(value, **changes)
    if value is None:
        return None
    if name in ("dataset", "targets"):
        return value + SAMPLE
    if name == "race_lengths":
        return (1,)
    return min(value, LIMITS[name]) if name in LIMITS else value


def _batch_size(recipe: Any) -> int:
    """Two images; but the GAN and the encoder need some in every process, the GAN four."""
    if isinstance(recipe, Recipe):
        return BATCH
    return distributed.launched() * (GROUP_SIZE if isinstance(recipe, GanRecipe) else BATCH)
