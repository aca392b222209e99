"""What the studies' tables and figures share."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from auf_bench.display.table import share
from auf_bench.experiments.reports.statistics import mean_intervals


def mean_texts(rows: pd.DataFrame, by: str, value: str) -> "pd.Series[str]":
    """Each group's mean ± the margin of its 95% interval. One seed gives no margin."""
    means = mean_intervals(rows.dropna(subset=value), [by], value)
    return pd.Series(list(map(share, means["mean"], means["margin"])), means.index, dtype=str)


def draw_band(axes: Axes, rows: pd.DataFrame, x: str, value: str, **look: Any) -> None:
    """The mean at each `x`, inside its 95% band."""
    means = mean_intervals(rows, [x], value)
    (line,) = axes.plot(means["mean"], **look)
    low, high = means["mean"] - means["margin"], means["mean"] + means["margin"]
    axes.fill_between(means.index, low, high, color=line.get_color(), alpha=0.18, lw=0)
