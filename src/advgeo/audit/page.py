"""An audit as one HTML page that needs no other file. The template escapes all text."""

import base64
import io
from collections.abc import Callable
from typing import NamedTuple

import jinja2
import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from torch import Tensor

from advgeo.audit.findings import KIND, Audit
from advgeo.audit.measure import curve_reach
from advgeo.data.images import as_bytes
from advgeo.plots import audit as plots
from advgeo.plots import tables
from advgeo.plots.images import centred
from advgeo.plots.style import book_style, png_of

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("advgeo.audit", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


class Chart(NamedTuple):
    figure: Figure
    caption: str
    alt: str


def curve_chart(found: Audit) -> Chart:
    budgets, reach = found.per_image()["budget"], curve_reach(found.plan)
    read = budgets[budgets > 0]
    median = "no image is read correctly"
    if len(read):
        middle = read.quantile(0.5, interpolation="lower")
        size = f"{255 * middle:.2g}/255" if middle <= reach else f"more than {255 * reach:.3g}/255"
        median = f"half of the images that it reads correctly need {size}"
        median += " or less" * bool(middle <= reach)
    return Chart(
        plots.accuracy_curve(budgets, found.plan.epsilon, reach),
        f"Each image's smallest breaking L∞ budget is found by bisection with PGD: {median}. The "
        "band is a 95% Wilson interval, and the dotted line the budget of PGD in the table.",
        "Accuracy falls as the attack's budget grows.",
    )


def fisher_chart(found: Audit) -> Chart:
    return Chart(
        plots.fisher_spectrum(found.per_image()),
        "The largest eigenvalues of each image's input Fisher matrix, a line an image. A step of "
        "L2 length ε along an eigenvector changes the prediction by about λε²/2 in KL divergence. "
        "A confident prediction has small ones whether or not it is robust, and those that round "
        "to zero are not drawn.",
        "Fisher eigenvalues by rank, on a logarithmic scale.",
    )


def fragile_cells(found: Audit) -> pd.DataFrame:
    labels, title = found.measurements.columns["label"].tolist(), found.classes.title
    rows = [
        (found.files[row], title(labels[row]), title(read_as), f"{255 * budget:.2g}/255")
        for row, budget, _, _, read_as in found.fragile
    ]
    return pd.DataFrame(rows, columns=["file", "class", "misread as", "budget"])


def render(found: Audit) -> str:
    makers: dict[str, Callable[[Audit], Chart]] = {"curve": curve_chart, "fisher": fisher_chart}
    with book_style():
        charts = {n: make(found) for n, make in makers.items() if n not in found.plan.without}
        drawn = {name: _embedded(png_of(chart.figure)) for name, chart in charts.items()}
    pictures = [
        [_picture(image) for image in (f.image, centred(f.attacked - f.image), f.attacked)]
        for f in found.fragile
    ]
    checks = found.checks()
    return _TEMPLATES.get_template("page.html").render(
        kind=KIND,
        found=found,
        charts=charts,
        drawn=drawn,
        fragile=list(zip(fragile_cells(found).to_dict("records"), pictures, strict=True)),
        checks=None if checks is None else tables.check_cells(checks),
        duration=tables.duration(found.seconds),
    )


def _picture(image: Tensor) -> str:
    png = io.BytesIO()
    Image.fromarray(as_bytes(image).permute(1, 2, 0).squeeze(2).numpy()).save(png, "png")
    return _embedded(png.getvalue())


def _embedded(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
