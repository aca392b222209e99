"""What methods claim against what is true."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from auf_bench.display.style import BLUE, INK, PAGE_WIDTH, RED, columns_for, new_figure, plain
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import Drawing, Look
from auf_bench.experiments.reports.result_figures import dot_panels, dots
from auf_bench.experiments.reports.summary import Summary

NOMINAL_COVERAGE = 0.9  # the level at which methods give their intervals
_BINS = 10  # the usual number in a reliability diagram
_LEAST_IN_BIN = 5  # a rule of thumb: the mean of fewer decisions is mostly noise
_MOST_POINTS = 3000
_MOST_METHODS = 12


def calibration(summary: Summary) -> Iterator[Drawing]:
    """A panel per method that estimates its success, then the coverage on each benchmark."""
    yield from _chances(summary)
    labels = summary.best(_MOST_METHODS)
    yield from _coverage(summary, labels, "expected_coverage", "the expected quantity")


def _chances(summary: Summary) -> Iterator[Drawing]:
    decisions = summary.results.decisions.dropna(subset=["estimate", "success"])
    by_method = dict(iter(decisions.groupby("method")))
    estimating = [label for label in summary.methods if label in by_method]
    labels = summary.best(_MOST_METHODS, among=estimating)
    if not labels:
        return
    columns = 4 if len(labels) == 4 else columns_for(len(labels))
    width = min(PAGE_WIDTH, 0.5 + 2.9 * columns)
    size = (width, 0.2 + math.ceil(len(labels) / columns) * (0.55 + (width - 0.5) / columns))
    figure, panels = new_figure(len(labels), columns, size, sharey=True)
    for axes, label in zip(panels, labels, strict=True):
        _panel(axes, by_method[label], plain(label, min(72 // columns, 32)))
    for axes in panels[::columns]:
        axes.set_ylabel("true chance")
    caption = (
        "Each decision's claim against its true chance of success, over all benchmarks. The line "
        "joins the means of ten bins of the claim. Points below the diagonal promised too much. "
        "The gap is the mean absolute difference; coverage and width are of the 90% intervals."
    )
    yield Drawing(figure, f"{caption} {charts.left_out(estimating, labels)}")
    yield from _coverage(summary, labels, "coverage", "the chance")


def reliability(decisions: pd.DataFrame) -> pd.DataFrame:
    """The mean `estimate` and `success` in each tenth of the claims that has enough of them."""
    bins = np.clip(np.floor(decisions["estimate"] * _BINS), 0, _BINS - 1)
    grouped = decisions.groupby(bins)[["estimate", "success"]]
    return grouped.mean()[grouped.size() >= _LEAST_IN_BIN]


def scores(decisions: pd.DataFrame) -> dict[str, float]:
    """The means of |estimate - success| and, given intervals, of their coverage and width."""
    found = {"gap": (decisions["estimate"] - decisions["success"]).abs().mean()}
    if len(bounded := decisions.dropna(subset=["low", "high"])):
        found["coverage"] = bounded["success"].between(bounded["low"], bounded["high"]).mean()
        found["width"] = (bounded["high"] - bounded["low"]).mean()
    return found


def _panel(axes: Axes, decisions: pd.DataFrame, title: str) -> None:
    points = decisions.sample(min(len(decisions), _MOST_POINTS), random_state=0)
    alpha = float(np.clip(250 / len(points), 0.15, 0.6))
    look: Look = {"markersize": 2.5, "markeredgewidth": 0, "alpha": alpha, "rasterized": True}
    axes.plot(points["estimate"], points["success"], "o", color=BLUE, **look)
    axes.plot([0, 1], [0, 1], color=INK, linestyle="--", linewidth=0.8)
    means = reliability(decisions)
    axes.plot(means["estimate"], means["success"], color=RED, marker="o", markersize=3)
    is_probability = decisions["is_probability"].all()
    axes.set(ylim=(-0.03, 1.03), title=title)
    axes.set_xlabel("claimed chance" if is_probability else "score (not a probability)")
    text = "\n".join(f"{name} {charts.compact(value)}" for name, value in scores(decisions).items())
    box = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 1}
    axes.text(0.04, 0.98, text, transform=axes.transAxes, va="top", size=7, bbox=box)


def _coverage(summary: Summary, labels: list[str], measure: str, of: str) -> Iterator[Drawing]:
    groups = dict(iter(summary.groups.groupby(["method", "n_train"], sort=False)))
    found = [key for key in groups if key[0] in labels and groups[key][measure].count()]
    counts = summary.groups.groupby("benchmark")[measure].count()
    benchmarks = [name for name in summary.benchmarks if counts[name]]
    for batch in charts.batches(found, 4):
        titles = [f"{m}, N={n:,}" if len(summary.sizes) > 1 else str(m) for m, n in batch]
        figure, panels = dot_panels(titles, benchmarks, f"coverage of the 90% intervals of {of}")
        for axes, rows in zip(panels, map(groups.__getitem__, batch), strict=True):
            axes.axvline(NOMINAL_COVERAGE, **charts.ORACLE_LOOK)
            dots(axes, rows.assign(method=rows["benchmark"]), benchmarks, measure)
        yield Drawing(figure, f"Coverage on each benchmark. {charts.remarks(summary)}")
