"""Figures against the number of training rows, and against the rank of a kernel method."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import pandas as pd
from matplotlib.figure import Figure

from auf_bench.display.style import INK, PAGE_WIDTH, columns_for, new_figure, plain
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import MOST_CURVES, MOST_PANELS, Drawing, Line, Look
from auf_bench.experiments.reports.summary import Summary, sweeps
from auf_bench.methods.registry import ORACLE

_SIZE = "training rows, N"
_COSTS = {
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
            charts.curves(axes, _by_method(summary.on(benchmark), looks), "n_train", measure)
            charts.name_panel(axes, benchmark, 72 // columns_for(len(benchmarks)))
            if measure == "regret":
                axes.axhline(0, color=INK, linewidth=0.6, zorder=1)
        figure.supxlabel(_SIZE)
        figure.supylabel(title)
        charts.key(figure, looks)
        name = summary.value_name if measure == "value" else measure
        opening = f"{name.capitalize()} against the number of training rows."
        yield Drawing(figure, f"{opening} {charts.remarks(summary, best)}")


def scalability(summary: Summary) -> Iterator[Drawing]:
    """Success, time and memory for each benchmark: against N, and then against rank."""
    best = summary.best(MOST_CURVES + 2)
    labels = [label for label in best if label not in summary.labels_of(ORACLE, "no-action")]
    for benchmark in summary.benchmarks if labels else []:
        looks = charts.looks(summary, labels)
        for label in labels:
            if summary.params(label, benchmark).get("rank") == "exact":
                looks[label] |= {"linestyle": "--", "markersize": 5.5}
        figure = _costs(summary, _by_method(summary.on(benchmark), looks), "n_train", benchmark)
        charts.key(figure, looks)
        opening = f"{summary.value_name.capitalize()} and effort on {benchmark} against N."
        opening += " Exact fits are dashed."
        yield Drawing(figure, f"{opening} {charts.remarks(summary, best)}")
        yield from _against_rank(summary, benchmark)


def _against_rank(summary: Summary, benchmark: str) -> Iterator[Drawing]:
    """A figure for each set of methods that differ in rank alone, with a curve per N."""
    own = (sweep for sweep in sweeps(summary, "rank") if sweep.benchmark == benchmark)
    for (name, fixed), family in groupby(own, lambda sweep: (sweep.name, sweep.fixed)):
        wanted = fixed | {"rank": "exact"}
        labels = [m for m in summary.labels_of(name) if summary.params(m, benchmark) == wanted]
        exact = summary.on(benchmark).query("method in @labels")
        looks = list(zip(family, charts.free_looks(), strict=False))
        levels = [(exact[exact["n_train"] == sweep.n_train], look) for sweep, look in looks]
        lines = [(sweep.rows, look) for sweep, look in looks]
        figure = _costs(summary, lines, "value0", f"{name} on {benchmark}", levels)
        entries = {f"N = {sweep.n_train:,}": look for sweep, look in looks}
        charts.key(figure, entries | ({"exact fit": charts.ORACLE_LOOK} if labels else {}))
        opening = (
            f"{summary.value_name.capitalize()} and effort of {name} on {benchmark} against rank."
        )
        yield Drawing(figure, f"{opening} {charts.remarks(summary)}")


def _by_method(rows: pd.DataFrame, looks: dict[str, Look]) -> list[Line]:
    return [(rows[rows["method"] == label], look) for label, look in looks.items()]


def _costs(
    summary: Summary, lines: list[Line], x: str, title: str, levels: Sequence[Line] = ()
) -> Figure:
    """A panel for the value and one for each measured cost. `levels` are drawn as dashed rules."""
    measures = ["value", *(m for m in _COSTS if any(rows[m].any() for rows, _ in lines))]
    figure, panels = new_figure(len(measures), size=(PAGE_WIDTH, 5 if len(measures) == 4 else 2.7))
    for measure, axes in zip(measures, panels, strict=True):
        axes.set(
            xlabel=_SIZE if x == "n_train" else "rank",
            ylabel=_COSTS.get(measure, summary.value_title),
        )
        if measure != "value":
            axes.set_yscale("log", nonpositive="mask")
        charts.curves(axes, lines, x, measure)
        for rows, look in levels:
            for level in rows[measure].dropna():
                axes.axhline(level, color=look["color"], linestyle="--", linewidth=0.9)
        if measure != "value":
            charts.log_ticks(axes)
    panels[0].set_title(plain(title, charts.LABEL_LENGTH), loc="left")
    return figure
