"""One look for every figure, and one colour for each method, safe for colour-blind readers."""

import seaborn as sns

# Okabe and Ito's palette. Undefended is blue and OPP orange, as in Naddeo et al.'s Figure 3.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#888888", "#222222"

COLOURS = {
    "undefended": BLUE,
    "OPP": ORANGE,
    "EVS": GREEN,
    "FGSM": PINK,
    "OSSA": RED,
    "gradient": BLACK,
    "noise": GREY,
    "Normal": BLUE,
    "AT": SKY,
    "DMAT": RED,
}
WIDTH = 8.0  # inches, the book's text column


def use_book_style() -> None:
    sns.set_theme(
        style="ticks",
        font="DejaVu Sans",
        font_scale=0.9,
        rc={
            "axes.spines.top": False,
            "axes.spines.right": False,
            "figure.constrained_layout.use": True,
            "figure.figsize": (WIDTH, 3.2),
            "legend.frameon": False,
            "savefig.dpi": 120,
        },
    )
