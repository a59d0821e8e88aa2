"""The study and the tables of the chapter that joins the two papers."""

from collections.abc import Mapping, Sequence

import pandas as pd

from advgeo.book.chapter import Chapter
from advgeo.book.dmat import dmat_study
from advgeo.evaluation.estimates import Estimate
from advgeo.plots.tables import with_interval
from advgeo.studies.bridge import findings
from advgeo.studies.bridge.study import BridgeStudy
from advgeo.studies.fisher_paper.probes import ProbeStudy


def bridge_study(chapter: Chapter) -> BridgeStudy:
    """The study under the chapter's parameters, after a note on the page of what it is."""
    probes = ProbeStudy(chapter.profile.probes, chapter.store)
    study = BridgeStudy(chapter.profile.bridge, dmat_study(chapter), probes)
    chapter.store.ensure(study.stages())
    return study


def eigenvalue_cells(geometry: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """A row a model: its median margin, and each space's mean top eigenvalue against Normal's."""
    rows = {}
    for model in models:
        rows[model] = {"median margin": f"{geometry.loc[model, 'margin'].median():.2f}"}
        for space in findings.SPACES:
            factor = findings.eigenvalue_factor(geometry, model, space)
            rows[model][f"λ₁, {space}s"] = f"{geometry.loc[model, f'{space} value'].mean():.3g}"
            rows[model][f"factor, {space}s"] = "" if model == "Normal" else with_interval(factor, 3)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")


def prediction_cells(predictions: Mapping[tuple[str, str], Mapping[str, Estimate]]) -> pd.DataFrame:
    """A row for each space and model, from their estimates of `findings.prediction`."""
    rows = [
        {"space": f"{space}s", "model": model}
        | {name: with_interval(e, 2).replace(" (", "\n(") for name, e in estimates.items()}
        for (space, model), estimates in predictions.items()
    ]
    return pd.DataFrame(rows)
