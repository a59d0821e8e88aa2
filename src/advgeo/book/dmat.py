"""What the two DMAT chapters share: their study, and their tables as cells."""

import math
from collections.abc import Sequence

import pandas as pd
from torch import nn

from advgeo.book.chapter import Chapter
from advgeo.book.display import say
from advgeo.models.loading import build, description_of
from advgeo.plots.tables import share_cell
from advgeo.studies import registry
from advgeo.studies.dmat import claims, quoted
from advgeo.studies.dmat.study import DmatStudy

CHANGEABLE = {"epsilon", "eta", "train_epsilon", "train_eta", "beta", "seeds"}
CELL_NOTE = (
    "Each cell has our accuracy in % (seed 0), its 95% Wilson interval, and in brackets the "
    "paper's value, quoted."
)
FITTED_NOTE = "† marks a model that the column's budget was fitted on."


def dmat_study(chapter: Chapter) -> DmatStudy:
    """The study under the chapter's parameters, after a note on the page of what it is."""
    changes = chapter.parameters.model_dump(include=CHANGEABLE)
    study = registry.dmat_study(chapter.profile, chapter.store).with_settings(**changes)
    manifold = study.manifold
    settings, side = study.settings, manifold.settings.architecture.image_size
    networks = "small ResNets" if settings.architecture == "small-resnet" else "ResNet-50s"
    say(
        f"> **Profile `{chapter.profile.name}`.** The models on this page are {networks}, "
        f"trained for {settings.recipe.epochs} epochs on projections of {manifold.source.title} "
        f"at {side} px. The paper has a ResNet-50, 20 epochs and 69,480 images at 256 px. "
        "Where the two differ, compare orderings and the signs of gaps, not the numbers."
    )
    return study


def readers_model(chapter: Chapter, study: DmatStudy) -> nn.Module | None:
    """The model that the parameters `checkpoint` and `network` name, if any."""
    checkpoint, network = chapter.parameters.checkpoint, chapter.parameters.network
    if checkpoint is None:
        if network is not None:
            raise ValueError("A network needs its checkpoint, or it would be scored untrained.")
        return None
    classes = list(study.manifold.source.class_names)
    if (own := description_of(checkpoint).get("classes", classes)) != classes:
        raise ValueError(f"{checkpoint} tells {own} apart, but the table needs {classes}.")
    return build(network or study.defended("Normal").untrained(), checkpoint)


def accuracy_cells(
    study: DmatStudy, verdicts: pd.DataFrame, columns: Sequence[str], with_paper: bool = True
) -> pd.DataFrame:
    """A row a model, with cells as `CELL_NOTE` and `FITTED_NOTE` describe them."""

    def cell(model: str, column: str) -> str:
        ours = share_cell(verdicts[column][model][0], "†" * study.is_fitted(model, column))
        theirs = quoted.ACCURACIES.get(column, {}).get(model, math.nan)
        return f"{ours}\n[{theirs:.2f}]" if with_paper and theirs >= 0 else ours

    steps = study.settings.known_steps
    models = verdicts.index.unique("model")
    cells = pd.DataFrame({c: [cell(model, c) for model in models] for c in columns}, models)
    return cells.rename(columns={name: f"{name}-{steps}" for name in ("PGD", "OM-PGD")})


def claim_cells(
    verdicts: pd.DataFrame, tested: Sequence[claims.Lead], with_paper: bool = True
) -> pd.DataFrame:
    """A row a claim: the paper's gap in points, ours with its interval, and the verdict."""
    rows = []
    for claim in tested:
        ours, theirs = claims.compare(verdicts, claim), claims.papers_gap(claim)
        paper = "" if math.isnan(theirs) else f"{100 * theirs:+.1f}"
        gap = f"{100 * ours.value:+.1f} ± {100 * (ours.high - ours.value):.1f}"
        rows.append((claim.words, paper, gap, claims.reading(ours)))
    frame = pd.DataFrame(rows, columns=["claim", "paper", "ours", "verdict"])
    return frame if with_paper else frame.drop(columns="paper")
