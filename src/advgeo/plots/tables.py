"""Numbers over seeds, as cells and as words."""

from collections.abc import Mapping, Sequence

import pandas as pd

from advgeo.evaluation import wilson_interval
from advgeo.evaluation.estimates import Estimate


def mean_and_spread(values: pd.Series, digits: int) -> str:
    """The mean, with the standard deviation if there are several values."""
    mean = f"{values.mean():.{digits}f}"
    return mean if len(values) == 1 else f"{mean} ± {values.std():.{digits}f}"


def percent(values: pd.Series, digits: int = 1) -> str:
    """`mean_and_spread` of fractions, in percent."""
    return mean_and_spread(100 * values, digits)


def with_interval(estimate: Estimate, digits: int) -> str:
    value, low, high = (f"{number:.{digits}f}".replace("-", "−") for number in estimate)
    return f"{value} ({low} to {high})"


def share_cell(right: pd.Series, mark: str = "") -> str:
    """An accuracy in percent, above its 95% Wilson interval."""
    low, high = wilson_interval(int(right.sum()), len(right))
    return f"{100 * right.mean():.1f}{mark}\n{100 * low:.0f}–{100 * high:.0f}"


def over_seeds(
    frame: pd.DataFrame, rows: Sequence[str], columns: str, value: str = "fooling_ratio"
) -> pd.DataFrame:
    """A table of `percent` cells, with sorted rows and the columns in the frame's own order."""
    # Not unstack(sort=False): in some versions of pandas it puts cells under the wrong labels.
    cells = frame.groupby([*rows, columns])[value].agg(percent).unstack(columns)
    return cells[frame[columns].unique()].fillna("")


def in_order_of(frame: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """`cells`, with its rows and columns in the order in which `frame` first has them."""
    rows = frame.set_index(cells.index.names).index.unique()
    return cells.loc[rows, frame[cells.columns.name].unique()]


def gap(first: pd.Series, second: pd.Series) -> str:
    """How `first` stands to `second` in words, with a paired 95% t interval over the seeds."""
    mean, _, high = Estimate.of_mean(100 * (first.to_numpy() - second.to_numpy()))
    size, half, side = abs(mean), high - mean, "higher" if mean > 0 else "lower"
    if len(first) == 1:
        return f"{size:.1f} points {side} (one seed, so no interval)"
    if size <= half:
        return f"not clearly different ({mean:+.1f} ± {half:.1f} points)"
    return f"{side} by {size:.1f} ± {half:.1f} points"


def pick(frame: pd.DataFrame, value: str = "fooling_ratio", **labels: object) -> pd.Series:
    """One column of the rows that carry all the given labels."""
    return frame.loc[(frame[list(labels)] == pd.Series(labels)).all(axis=1), value]


def seeds(count: int) -> str:
    return "one seed" if count == 1 else f"{count} seeds"


def spread_note(frame: pd.DataFrame) -> str:
    """What the cells of a table made from `frame` are."""
    count, n = frame["seed"].nunique(), frame["n"].iloc[0]
    cells = "mean ± standard deviation over " if count > 1 else ""
    return f"Ours: {cells}{seeds(count)}, on {n:,} test images."


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{seconds:.1f} s"


def factor(new: float, old: float) -> str:
    """How `new` stands to `old`, in words."""
    ratio = max(new, old) / min(new, old)
    size = f"{ratio:.1f}" if ratio < 10 else f"{float(f'{ratio:.2g}'):,.0f}"
    return f"{size} times {'larger' if new > old else 'smaller'}"


def formatted(columns: Mapping[str, tuple[pd.Series, str]]) -> pd.DataFrame:
    """A table from columns of numbers, each with its format."""
    return pd.DataFrame({name: values.map(form.format) for name, (values, form) in columns.items()})


def flat_columns(frame: pd.DataFrame, form: str) -> pd.DataFrame:
    """One line of headings from several, joined by `form`."""
    return frame.set_axis([form.format(*levels) for levels in frame.columns], axis=1)


def check_cells(checks: pd.DataFrame) -> pd.DataFrame:
    """The checks for masked gradients, in points of accuracy."""
    return formatted(
        {
            "found (points)": (100 * checks["worst"], "{:.1f}"),
            "limit": (100 * checks["limit"], "{:g}"),
            "passes": (checks["passes"].map({True: "yes", False: "no"}), "{}"),
        }
    )
