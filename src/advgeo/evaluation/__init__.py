"""Accuracy under attack, the fooling ratio, and their intervals."""

from advgeo.evaluation.accuracy import evaluate
from advgeo.evaluation.report import Report, wilson_interval

__all__ = ["Report", "evaluate", "wilson_interval"]
