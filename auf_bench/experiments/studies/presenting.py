"""What the studies' tables and figures share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from auf_bench.display.table import share


def with_margins(intervals: pd.DataFrame) -> "pd.Series[str]":
    """Each row of `mean_intervals` as text. One seed gives no margin."""
    return pd.Series(list(map(share, intervals["mean"], intervals["margin"])), intervals.index)


def draw_band(axes: Axes, intervals: pd.DataFrame, colour: str, **look: Any) -> None:
    """The means of `mean_intervals` against its index, inside their 95% band."""
    at, mean, margin = intervals.index, intervals["mean"], intervals["margin"]
    axes.fill_between(at, mean - margin, mean + margin, color=colour, alpha=0.18, lw=0)
    axes.plot(at, mean, color=colour, **look)


def legend_below(figure: Figure, columns: int, panels: Sequence[Axes]) -> None:
    """One legend for these panels, with each label once."""
    keys: dict[str, Artist] = {}
    for axes in panels:
        handles, labels = axes.get_legend_handles_labels()
        keys |= dict(zip(labels, handles, strict=True))
    figure.legend(handles=list(keys.values()), loc="outside lower center", ncols=columns)
