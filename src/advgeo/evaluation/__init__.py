"""Accuracy under attack, the fooling ratio, their intervals, and the calibration of budgets."""

from advgeo.evaluation.accuracy import evaluate
from advgeo.evaluation.calibration import calibrate_latent, calibrate_unforeseen
from advgeo.evaluation.report import Report, wilson_interval

__all__ = ["Report", "calibrate_latent", "calibrate_unforeseen", "evaluate", "wilson_interval"]
