"""Figures, tables and computed prose, as outputs that read well in Jupyter and in the book."""

import base64
import inspect

import pandas as pd
from IPython.display import display
from matplotlib.figure import Figure

from advgeo.plots.style import png_of


def say(text: str) -> None:
    """A passage of Markdown, so that its numbers can come from the records."""
    display({"text/markdown": inspect.cleandoc(text)}, raw=True)


def show(figure: Figure, caption: str, alt: str) -> None:
    """A figure with its caption. `alt` describes the picture to someone who cannot see it."""
    encoded = base64.b64encode(png_of(figure)).decode()
    display({"image/png": encoded}, raw=True, metadata={"image/png": {"alt": alt}})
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
    say(caption)
