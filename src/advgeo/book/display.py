"""Figures, tables and computed prose, as outputs that read well in Jupyter and in the book."""

import base64
import html
import inspect
from collections.abc import Mapping, Sequence

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from advgeo.book.export import Exports
from advgeo.plots.style import png_of

exports = Exports()


def say(text: str, files: Sequence[str] = ()) -> None:
    """A passage of Markdown, so that its numbers can come from the records.

    In the built book, it ends with links to the exported `files`.
    """
    metadata = {"exports": list(files)} if files else {}
    display({"text/markdown": inspect.cleandoc(text)}, raw=True, metadata=metadata)


def show(figure: Figure, caption: str, alt: str) -> None:
    """A figure with its caption. `alt` describes the picture to someone who cannot see it."""
    display({"image/png": _encoded(figure)}, raw=True, metadata={"image/png": {"alt": alt}})
    say(caption, exports.figure(figure))


def slider(frames: Mapping[str, Figure], caption: str, alt: str) -> None:
    """One of `frames` at a time, by its label. It needs no kernel and no network."""
    parts = [
        f"<div{' hidden' * (number > 0)}><p>{html.escape(label)}</p>"
        f'<img alt="{html.escape(alt)}" src="data:image/png;base64,{_encoded(figure)}"></div>'
        for number, (label, figure) in enumerate(frames.items())
    ]
    switch = "[...this.parentNode.querySelectorAll('div')].forEach((f, n) => f.hidden = n != value)"
    control = (
        f'<input type="range" aria-label="budget" min="0" max="{len(parts) - 1}" value="0" '
        f'autocomplete="off" oninput="{switch}">'
    )
    display({"text/html": f'<div class="slider">{control}{"".join(parts)}</div>'}, raw=True)
    say(caption)


def table(frame: pd.DataFrame, caption: str) -> None:
    """A table of formatted cells, with its caption."""
    flat = frame.reset_index() if any(frame.index.names) else frame
    markup = flat.rename_axis(columns=None).to_html(index=False, border=0, justify="right")
    markup = markup.replace("\\n", "<br>")  # pandas spells out the line breaks in cells
    # The two classes keep MathJax, old and new, away from a dollar sign in a file's name.
    plain = "tex2jax_ignore mathjax_ignore"
    scrolling = f'<div class="{plain}" style="overflow-x: auto">{markup}</div>'
    display({"text/html": scrolling, "text/plain": flat.to_string(index=False)}, raw=True)
    say(caption, exports.table(flat))


def prose_table(frame: pd.DataFrame, caption: str) -> None:
    """The same for cells of our own Markdown, which wrap and may hold links."""
    rows = [frame.columns, ["---"] * len(frame.columns), *frame.to_numpy()]
    say("\n".join(" | ".join(row).replace("\n", "<br>") for row in rows))
    say(caption, exports.table(frame))


def _encoded(figure: Figure) -> str:
    return base64.b64encode(png_of(figure)).decode()
