"""Reports as records: a bit for each sample and attack, and the accuracies that follow."""

import math

import numpy as np
import torch

from advgeo.evaluation import Report
from advgeo.studies.record import Record
from advgeo.studies.stage import MismatchError, Output

RECHECKED_SAMPLES = 500
TOLERANCE = 0.01  # the share of verdicts that other hardware may change


def output_of(report: Report) -> Output:
    verdicts = torch.stack([report.clean, *report.correct.values()])
    clean, *attacked = (int(row.sum()) / len(row) for row in verdicts)
    metrics = {
        "n": len(report.clean),
        "clean_accuracy": clean,
        "attacks": list(report.correct),
        "accuracies": attacked,
    }
    return Output(metrics, {"verdicts": torch.from_numpy(np.packbits(verdicts.numpy(), axis=1))})


def report_of(record: Record) -> Report:
    bits = np.unpackbits(record.tensors["verdicts"].numpy(), axis=1, count=record.metrics["n"])
    clean, *attacked = torch.from_numpy(bits).bool()
    return Report(clean, dict(zip(record.metrics["attacks"], attacked, strict=True)))


def compare(record: Record, fresh: Report, tolerance: float = TOLERANCE) -> None:
    """Check a record's figures against its verdicts, and its first verdicts against `fresh`."""
    stored, count = report_of(record), len(fresh.clean)
    for name, value in output_of(stored).metrics.items():
        if record.metrics[name] != value:
            raise MismatchError(f"its {name} does not follow from its verdicts")
    before = {"clean": stored.clean} | stored.correct
    for name, now in ({"clean": fresh.clean} | fresh.correct).items():
        changed = int((before[name][:count] != now).sum())
        if changed > math.ceil(tolerance * count):
            raise MismatchError(f"{changed} of {count} verdicts differ for {name}")
