"""The manifold: a StyleGAN, its training, and the projection of images into its range."""

from advgeo.manifold.descent import CurvatureDescent, NoisyAdam
from advgeo.manifold.encoder import EncoderRecipe, train_encoder
from advgeo.manifold.gan import GanRecipe, train_gan
from advgeo.manifold.generator import Architecture, Generator
from advgeo.manifold.objective import Objective
from advgeo.manifold.perceptual import lpips, random_features
from advgeo.manifold.projection import errors, project
from advgeo.manifold.space import LatentSpace

__all__ = [
    "Architecture",
    "CurvatureDescent",
    "EncoderRecipe",
    "GanRecipe",
    "Generator",
    "LatentSpace",
    "NoisyAdam",
    "Objective",
    "errors",
    "lpips",
    "project",
    "random_features",
    "train_encoder",
    "train_gan",
]
