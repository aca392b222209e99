"""The figure of real against generated data."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from auf_bench.benchmarks.derive.fidelity import LIMITS, Fidelity
from auf_bench.display.style import BLUE, GREY, PAGE_WIDTH, columns_for, new_figure, plain, styled

_MOST_VARIABLES = 26
_MOST_LEVELS = 8
_REAL = "#CFCFCF"


@styled()
def draw_validation(fidelity: Fidelity) -> Figure:
    """A panel for each variable (of very many, the worst), the correlations and the goal rate."""
    distances = fidelity.worst("distance").head(_MOST_VARIABLES).sort_index()
    goal = fidelity.select("goal")
    panels = len(distances) + 1 + len(goal)
    size = (PAGE_WIDTH, 0.5 + 1.6 * math.ceil(panels / columns_for(panels)))
    figure, axes = new_figure(panels, size=size)
    for panel, row in zip(axes, distances.to_dict("records"), strict=False):
        measure, draw = ("bin", _histograms) if row["other"] == "KS" else ("level", _levels)
        rows = fidelity.select(measure)
        draw(panel, rows[rows["variable"] == row["variable"]])
        _title(panel, plain(row["variable"], 22), f"{row['other']} {row['gap']:.3f}")
    _correlations(axes[len(distances)], fidelity.select("correlation"))
    if len(goal):
        _goal(axes[-1], goal)
    handles = [Patch(color=_REAL, label="real"), Line2D([], [], color=BLUE, label="generated")]
    figure.legend(handles=handles, loc="outside upper center", ncols=2)
    return figure


def _title(axes: Axes, name: str, finding: str) -> None:
    axes.set_title(f"{name}\n{finding}", fontsize=8)


def _histograms(axes: Axes, bins: pd.DataFrame) -> None:
    edges = np.append(bins["low"], bins["high"].iloc[-1])
    axes.stairs(bins["real"], edges, fill=True, color=_REAL)
    axes.stairs(bins["generated"], edges, color=BLUE, linewidth=1.1)
    axes.locator_params("x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _levels(axes: Axes, levels: pd.DataFrame) -> None:
    """Labels lie on the bars, where long ones take no room from the other panels."""
    levels = levels.nlargest(_MOST_LEVELS, "real").sort_index()
    places = range(0, -len(levels), -1)
    axes.barh(places, levels["real"], color=_REAL)
    axes.barh(places, levels["generated"], fill=False, edgecolor=BLUE, linewidth=0.9)
    right = 1.1 * levels[["real", "generated"]].to_numpy().max()
    for place, (label, share) in zip(places, levels[["other", "real"]].to_numpy(), strict=True):
        start = (share if share < right / 2 else 0) + right / 25
        axes.text(start, place, plain(label, 20), va="center_baseline", size=6, in_layout=False)
    axes.set(xlim=(0, right), yticks=[])
    axes.locator_params("x", nbins=3, steps=[1, 2, 5, 10])


def _correlations(axes: Axes, pairs: pd.DataFrame) -> None:
    if pairs.empty:
        axes.remove()
        return
    values = pairs[["real", "generated"]].to_numpy(dtype=float)
    ends, limit = np.array([values.min() - 0.1, values.max() + 0.1]), LIMITS["correlation"]
    axes.fill_between(ends, ends - limit, ends + limit, color="#EEEEEE", linewidth=0)
    axes.plot(ends, ends, color=GREY, linewidth=0.6)
    axes.plot(*values.T, "o", color=BLUE, markersize=2, alpha=0.8)
    axes.set(xlim=ends, ylim=ends)
    axes.set_yticks([])  # the axes are alike, and labels would widen the column
    for x, y, label, turn in ((0.97, 0.03, "real", 0), (0.03, 0.97, "generated", 90)):
        corner = {"ha": "left", "va": "top"} if turn else {"ha": "right", "va": "bottom"}
        axes.text(x, y, label, corner, transform=axes.transAxes, size=7, rotation=turn)
    _title(axes, "Rank correlations", f"largest gap {pairs['gap'].max():.3f}")


def _goal(axes: Axes, goal: pd.DataFrame) -> None:
    rates = goal[["real", "generated"]].iloc[0]
    bars = axes.bar(rates.index, rates, 0.6, color=[_REAL, "none"], edgecolor=[_REAL, BLUE])
    axes.bar_label(bars, fmt="%.3f", fontsize=7, padding=1)
    axes.set(ylim=(0, 1.25 * max(*rates, 0.01)), yticks=[])
    axes.spines["left"].set_visible(False)
    _title(axes, "Goal rate", f"gap {goal['gap'].iloc[0]:.3f}")
