"""The figures of a plan's page."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from auf_bench.advice.calibration import Calibration
from auf_bench.advice.curves import CHANCE_OF_SUCCESS, Curve
from auf_bench.display.style import BLUE, GREY, PALETTE, new_figure, plain, styled
from auf_bench.problem.actions import Discrete
from auf_bench.problem.task import Task

_BINS, _MOST_LEVELS, _LONGEST = 30, 15, 40


@styled()
def calibration_figure(calibration: Calibration) -> Figure:
    figure, (axes,) = new_figure(size=(3.9, 3.5))
    groups = calibration.groups
    ends = groups.to_numpy().min(), groups.to_numpy().max()
    if is_chance := calibration.measure == "chance":
        ends = 0, min(1.0, 1.1 * ends[1])
    axes.plot(ends, ends, color=GREY, lw=0.8, ls="--", label="exactly right")
    axes.vlines(groups["predicted"], groups["low"], groups["high"], color=BLUE, lw=1)
    axes.plot(groups["predicted"], groups["observed"], "o", color=BLUE, label="held-out rows")
    axes.set(xlabel="expected value", ylabel="mean of what came about", aspect="equal")
    if is_chance:
        axes.set(xlabel="estimated chance of success", ylabel="share that met the goal")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="upper left")
    return figure


@styled()
def spending_figure(curve: pd.DataFrame, budget: float, measure: str) -> Figure:
    figure, (axes,) = new_figure(size=(5.6, 3.3))
    axes.plot(curve["spend"], curve["gain"], color=BLUE, label="the best use of each total")
    if budget <= 1.2 * curve["spend"].max():
        axes.axvline(budget, color=GREY, lw=0.8, ls="--", label="the budget")
    axes.set(xlabel="total cost", ylabel=measure)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.locator_params(nbins=6)
    axes.grid(axis="y")
    axes.legend(loc="lower right")
    return figure


@styled()
def actions_figure(task: Task, history: pd.DataFrame, planned: pd.DataFrame) -> Figure:
    figure, panels = new_figure(len(task.actions))
    for axes, (name, action) in zip(panels, task.actions.items(), strict=True):
        past, chosen = history[name], planned[name].dropna()
        if name in task.categorical or (isinstance(action, Discrete) and past.nunique() <= 8):
            _shares(axes, past, chosen)
        else:
            edges = np.histogram_bin_edges(np.concatenate([past, chosen]), _BINS).tolist()
            for values, colour, label in ((past, GREY, "history"), (chosen, BLUE, "plan")):
                shares = np.histogram(values, edges)[0] / max(len(values), 1)
                axes.stairs(shares, edges, fill=True, color=colour, alpha=0.6, label=label)
        axes.set_xlabel(plain(name, _LONGEST))
        axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    panels[0].set_ylabel("share of rows")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return figure


def _shares(axes: Axes, past: "pd.Series", chosen: "pd.Series") -> None:
    shares = pd.DataFrame(
        {"history": past.value_counts(normalize=True), "plan": chosen.value_counts(normalize=True)}
    ).fillna(0.0)
    shares = shares.rename_axis(None).nlargest(_MOST_LEVELS, ["plan", "history"]).sort_index()
    places = np.arange(len(shares))
    for offset, label, colour in ((-0.2, "history", GREY), (0.2, "plan", BLUE)):
        axes.bar(places + offset, shares[label], 0.4, color=colour, alpha=0.6, label=label)
    _label_levels(axes, shares.index.tolist())


def _label_levels(axes: Axes, levels: Sequence[object]) -> None:
    labels = [plain(level if isinstance(level, str) else f"{level:g}", 18) for level in levels]
    axes.set_xticks(range(len(labels)), labels, rotation=90 * (sum(map(len, labels)) > 32))


@styled()
def curves_figure(curves: Mapping[str, list[Curve]], labels: "pd.Index", measure: str) -> Figure:
    """`labels` are the numbers of the new rows, and `measure` names what the curves show."""
    figure, panels = new_figure(len(curves), sharey=True)
    rows = list(dict.fromkeys(curve.row for group in curves.values() for curve in group))
    handles = {}
    for axes, (name, group) in zip(panels, curves.items(), strict=True):
        for curve in group:
            colour = PALETTE[rows.index(curve.row) % len(PALETTE)]
            x, look = curve.values, "-"
            if isinstance(x[0], str):
                levels = x[:-1].tolist()
                x, look = np.array([levels.index(level) for level in x]), ".:"
                _label_levels(axes, levels)
                axes.set_xlim(-0.3, len(levels) - 0.7)
            order = np.argsort(x[:-1])
            (line,) = axes.plot(x[order], curve.estimates[order], look, color=colour)
            axes.plot(x[-1], curve.estimates[-1], "o", color=colour, markersize=6)
            handles[plain(f"row {labels[curve.row]}")] = line
        axes.set_xlabel(plain(name, _LONGEST))
        axes.grid(axis="y")
    panels[0].set_ylabel(plain(measure, _LONGEST))
    if measure == CHANCE_OF_SUCCESS:
        panels[0].set_ylim(-0.03, 1.03)
        panels[0].yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    figure.legend(handles.values(), handles, loc="outside upper right", ncols=min(len(rows), 6))
    return figure
