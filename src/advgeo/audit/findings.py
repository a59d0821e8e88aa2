"""What an audit found, as tables and as JSON."""

import json
import math
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import pandas as pd

from advgeo.attacks import Attack
from advgeo.audit.classes import Classes
from advgeo.audit.measure import Fragile, Measurements
from advgeo.audit.plan import CLEAN, UNITS, WORST, Plan
from advgeo.evaluation.report import Report
from advgeo.evaluation.sanity import UNBOUNDED, WITHIN_EPSILON, masking_checks

KIND, FORMAT_VERSION = "advgeo audit", 1
NONZERO = "No gradient is zero"
DECISIVE = (UNBOUNDED, NONZERO)  # the other checks can fail by the luck of one image


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """`to_frame` has the accuracies, `per_image` the detail, and `failures` the gate's verdict."""

    model: str
    weights: dict[str, str] | None  # a given file's name and SHA-256
    preprocessing: str
    classes: Classes
    folders: dict[str, int]  # the output that each stands for; empty for a flat folder
    files: list[str]  # relative to the folder of images
    ignored: list[str]
    available: int  # images in the folder, of which `files` may be a sample
    plan: Plan
    attacks: dict[str, Attack]
    measurements: Measurements
    hardware: str
    seconds: float

    def to_frame(self) -> pd.DataFrame:
        """A row for the clean images, each attack and the worst case, as in `Report.to_frame`."""
        columns = self.measurements.columns
        clean = columns["label"] == columns["prediction"]
        verdicts = {CLEAN: clean} | {name: columns[name] for name in self.attacks}
        # The curve and the checks attack within the same budget, and may break more images.
        further = {name: columns[name] for name in WITHIN_EPSILON if name in columns}
        if "budget" in columns:
            further["curve"] = columns["budget"] > self.plan.epsilon
        has_linf = bool(self.attacks.keys() & {"PGD", "APGD"})
        verdicts[WORST] = Report(clean, verdicts | (further if has_linf else {})).worst_case
        return Report(clean, verdicts).to_frame()

    def per_image(self) -> pd.DataFrame:
        """A row a file. `budget` is the smallest L∞ step found that breaks it: 0 if it is misread
        already, and infinite if none was found."""
        columns = {name: values.tolist() for name, values in self.measurements.columns.items()}
        return pd.DataFrame(columns, pd.Index(self.files, name="file"))

    def checks(self) -> pd.DataFrame | None:
        """The checks for masked gradients, unless they were left out."""
        if "masking" in self.plan.without:
            return None
        images = self.per_image()
        checks = masking_checks(images.select_dtypes(bool).mean().to_frame().T)
        flat = (images["flat"] & images["PGD"]).mean()
        checks.loc[NONZERO] = flat, 0.0, flat == 0
        return checks

    @property
    def fragile(self) -> list[Fragile]:
        return self.measurements.fragile

    @property
    def masked(self) -> list[str]:
        """The failed checks that leave no doubt: the attacks overstate this model's accuracy."""
        checks = self.checks()
        return [] if checks is None else [name for name in DECISIVE if not checks["passes"][name]]

    @property
    def failures(self) -> list[str]:
        """Why the gate of `fail_under` fails; empty if it passes, or if there is none."""
        accuracy, floors = self.to_frame()["accuracy"], self.plan.fail_under
        low = [
            f"{name}: the accuracy of {accuracy[name]:.2%} is under {floor:.2%}"
            for name, floor in floors.items()
            if accuracy[name] < floor
        ]
        doubts = self.masked if floors.keys() - {CLEAN} else []
        return low + [f"The gradients are masked: the check {name!r} fails" for name in doubts]

    def cells(self) -> pd.DataFrame:
        """`to_frame` and each attack's settings, as text for people."""
        rows = {}
        for name, row in self.to_frame().iterrows():
            settings = self._settings(str(name))
            eps, unit = settings.get("budget"), settings.get("unit")
            budget = f"{255 * eps:.3g}/255" if eps and unit == "L∞" else f"{eps or 0:.4g}"
            rows[name] = {
                "budget": f"{budget} ({unit})" if settings else "",
                "steps": str(settings.get("steps", "")),
                "accuracy (%)": f"{100 * row['accuracy']:.1f}",
                "95% interval": f"{100 * row['accuracy_low']:.1f}–{100 * row['accuracy_high']:.1f}",
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("attack")

    def to_json(self) -> str:
        checks, accuracies = self.checks(), self.to_frame().to_dict("index")
        content = {
            "kind": KIND,
            "format": FORMAT_VERSION,
            "versions": {name: metadata.version(name) for name in ("advgeo", "torch")},
            "hardware": self.hardware,
            "seconds": round(self.seconds, 1),
            "model": self.model,
            "weights": self.weights,
            "preprocessing": self.preprocessing,
            "labels": "folders" if self.folders else "predictions",
            "folders": self.folders,
            "available": self.available,
            "ignored": self.ignored,
            "options": self.plan.model_dump(),
            "accuracy": {name: row | self._settings(name) for name, row in accuracies.items()},
            "checks": None if checks is None else checks.to_dict("index"),
            "failures": self.failures,
            "images": self.per_image().reset_index().to_dict("records"),
        }
        return json.dumps(_finite(content), indent=1) + "\n"

    def __repr__(self) -> str:
        return self.cells().to_string(index_names=False)

    def _settings(self, name: Any) -> dict[str, Any]:
        if (attack := self.attacks.get(name)) is None:
            return {}
        return {"budget": attack.eps, "unit": UNITS[name], "steps": getattr(attack, "steps", 1)}


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity, so they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
