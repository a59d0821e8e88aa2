"""The one training loop and its losses."""

from advgeo.training.checkpoint import Checkpoint
from advgeo.training.loop import History, train
from advgeo.training.losses import EVS, CrossEntropy
from advgeo.training.recipe import Recipe

__all__ = ["EVS", "Checkpoint", "CrossEntropy", "History", "Recipe", "train"]
