"""What the chapters that test the Fisher paper's claims share: tables of overlaps and clipping."""

from collections.abc import Sequence

import pandas as pd

from advgeo.amounts import changed
from advgeo.book.chapter import Chapter
from advgeo.book.display import say
from advgeo.plots import tables
from advgeo.studies.fisher_paper.datasets import DATASETS
from advgeo.studies.fisher_paper.probes import ProbeStudy


def probe_study(chapter: Chapter) -> ProbeStudy:
    """The study under the chapter's parameters, after a note on the page of what it is."""
    changes = chapter.parameters.model_dump(include={"epsilon", "seeds"})
    settings = changed(chapter.profile.probes, **changes)
    study = ProbeStudy(settings, chapter.store)
    chapter.store.ensure(study.stages())
    say(
        f"> **Profile `{chapter.profile.name}`.** The models on this page use "
        f"{DATASETS[settings.dataset].note}. All train for {settings.recipe.epochs} epochs under "
        f"one recipe, with no augmentation, for {tables.seeds(settings.seeds)}. They are scored on "
        f"the first {settings.effort.samples:,} test digits, at ε = {settings.epsilon:g}."
    )
    return study


def spectrum_cells(overlaps: pd.DataFrame) -> pd.DataFrame:
    """A row a model: its accuracy, its top eigenvalues, and its cosine with the surrogate."""
    runs = overlaps.groupby(["model", "seed"], sort=False).agg(
        right=("right", "mean"),
        median=("value", "median"),
        mean=("value", "mean"),
        cosine=("cosine", "median"),
    )
    models = runs.groupby("model", sort=False)
    return pd.DataFrame(
        {
            "accuracy (%)": models["right"].agg(tables.percent),
            "median λ₁": models["median"].mean().map("{:.2g}".format),
            "mean λ₁": models["mean"].mean().map("{:.2g}".format),
            "median cosine": models["cosine"].agg(tables.mean_and_spread, 2),
        }
    )


def clipping_cells(trials: pd.DataFrame, rows: Sequence[str], columns: str) -> pd.DataFrame:
    """Mean fooling ratios in percent, as "unclipped → clipped"."""
    means = 100 * trials.groupby([*rows, columns, "clipped"])["fooling_ratio"].mean().unstack()
    cells = means[False].map("{:.1f} → ".format) + means[True].map("{:.1f}".format)
    return tables.in_order_of(trials, cells.unstack(columns).fillna(""))
