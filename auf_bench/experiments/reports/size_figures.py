"""Figures against the number of training rows, and against the rank of a kernel method."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from auf_bench.display.style import INK, PAGE_WIDTH, columns_for, new_figure, plain
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import MOST_CURVES, MOST_PANELS, Drawing, Look
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.reports.sweeps import families
from auf_bench.methods.registry import ORACLE

_SIZE = "training rows, N"
_COSTS = {
    "success": "chance of meeting the goal",
    "fit_seconds": "seconds to fit",
    "decide_seconds": "seconds to decide all contexts",
    "peak_memory_mb": "peak memory, MB",
}


def learning_curves(summary: Summary) -> Iterator[Drawing]:
    return against_size(summary, "regret", "regret")


def against_size(summary: Summary, measure: str, title: str) -> Iterator[Drawing]:
    """A panel per benchmark, and a curve per method."""
    best = summary.best(MOST_CURVES)
    hidden = summary.labels_of(ORACLE) if measure == "regret" else []
    looks = charts.looks(summary, [label for label in best if label not in hidden] or best)
    for benchmarks in charts.batches(summary.benchmarks, MOST_PANELS):
        figure, panels = new_figure(len(benchmarks))
        for axes, benchmark in zip(panels, benchmarks, strict=True):
            rows = summary.groups[summary.groups["benchmark"] == benchmark]
            for label, look in looks.items():
                charts.curve(axes, rows[rows["method"] == label], "n_train", measure, look)
            axes.set_title(plain(benchmark, 72 // columns_for(len(benchmarks))))
            charts.value_axis(axes, summary.sizes)
            axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
            axes.grid(axis="y")
            if measure == "regret":
                axes.axhline(0, color=INK, linewidth=0.6, zorder=1)
        figure.supxlabel(_SIZE)
        figure.supylabel(title)
        charts.key(figure, looks)
        opening = f"{measure.capitalize()} against the number of training rows."
        yield Drawing(figure, f"{opening} {charts.remarks(summary, best)}")


def scalability(summary: Summary) -> Iterator[Drawing]:
    """Success, time and memory for each benchmark: against N, and then against rank."""
    best = summary.best(MOST_CURVES + 2)
    labels = [label for label in best if label not in summary.labels_of(ORACLE, "no-action")]
    for benchmark in summary.benchmarks if labels else []:
        rows = summary.groups[summary.groups["benchmark"] == benchmark]
        looks = charts.looks(summary, labels)
        for label in labels:
            if summary.params(label, benchmark).get("rank") == "exact":
                looks[label] |= {"linestyle": "--", "markersize": 5.5}
        figure, panels = _cost_panels(rows, benchmark, _SIZE)
        for measure, axes in panels.items():
            for label, look in looks.items():
                charts.curve(axes, rows[rows["method"] == label], "n_train", measure, look)
            _finish(axes, summary.sizes)
        charts.key(figure, looks)
        opening = f"Success and cost on {benchmark} against N. Exact fits are dashed."
        yield Drawing(figure, f"{opening} {charts.remarks(summary, best)}")
        yield from _against_rank(summary, benchmark, rows)


def _against_rank(summary: Summary, benchmark: str, rows: pd.DataFrame) -> Iterator[Drawing]:
    """A figure for each set of methods that differ in rank alone, with a curve per N."""
    for name, _, members in families(summary, benchmark, ("rank",)):
        ranks = {label: rank for label, (rank,) in members.items()}
        numbered = {label: rank for label, rank in ranks.items() if isinstance(rank, int)}
        if len(set(numbered.values())) < 2:
            continue
        low = rows.assign(rank=rows["method"].map(numbered)).dropna(subset="rank")
        exact = rows[rows["method"].map(ranks) == "exact"]
        looks = dict(zip(sorted(set(low["n_train"])), charts.free_looks(), strict=False))
        figure, panels = _cost_panels(rows, f"{name} on {benchmark}", "rank")
        for measure, axes in panels.items():
            for size, look in looks.items():
                charts.curve(axes, low[low["n_train"] == size], "rank", measure, look)
                for level in exact.loc[exact["n_train"] == size, measure].dropna():
                    axes.axhline(level, color=look["color"], linestyle="--", linewidth=0.9)
            _finish(axes, list(numbered.values()))
        entries: dict[str, Look] = {f"N = {size:,}": look for size, look in looks.items()}
        charts.key(figure, entries | ({"exact fit": charts.ORACLE_LOOK} if len(exact) else {}))
        opening = f"Success and cost of {name} on {benchmark} against rank."
        yield Drawing(figure, f"{opening} {charts.remarks(summary)}")


def _cost_panels(rows: pd.DataFrame, title: str, x: str) -> tuple[Figure, dict[str, Axes]]:
    measures = [m for m in _COSTS if m == "success" or (rows[m] > 0).any()]
    height = 5.0 if len(measures) == 4 else 2.7
    figure, panels = new_figure(len(measures), size=(PAGE_WIDTH, height))
    for measure, axes in zip(measures, panels, strict=True):
        axes.set(xlabel=x, ylabel=_COSTS[measure])
        axes.grid(axis="y")
        if measure != "success":
            axes.set_yscale("log", nonpositive="mask")
    panels[0].set_title(plain(title, charts.LABEL_LENGTH), loc="left")
    return figure, dict(zip(measures, panels, strict=True))


def _finish(axes: Axes, tried: list[int]) -> None:
    """Set the ticks. A cost's axis spans a factor of five or more, so that jitter stays small."""
    charts.value_axis(axes, tried)
    if axes.get_yscale() == "log":
        low, high = axes.get_ylim()
        widening = max(1.0, 5 * low / high) ** 0.5
        axes.set_ylim(low / widening, high * widening)
        steps = (1,) if high > 500 * low else (1, 2, 5)
        axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=12))
        axes.yaxis.set_minor_locator(NullLocator())
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: charts.short(value)))
