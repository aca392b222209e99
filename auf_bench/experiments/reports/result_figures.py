"""Figures that set methods beside each other on every benchmark."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from auf_bench.display import style
from auf_bench.display.style import BLUE, GREY, PAGE_WIDTH, RED, new_figure, plain, room_for
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import LABEL_LENGTH, MOST_PANELS, Drawing, Look
from auf_bench.experiments.reports.size_figures import against_size
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import RIVALS
from auf_bench.methods.registry import ORACLE

_MOST_DOTS = 24  # in a panel
_MOST_DOTS_DOWN = 52  # down a whole figure
_MOST_HEAT_ROWS, _MOST_HEAT_COLUMNS = 36, 12
_NAME_LENGTH = 38
_STAR = " A star marks a mean over only some of the seeds, and such a method has no overall mean."


def results(summary: Summary) -> Iterator[Drawing]:
    """The figure that every experiment gets: the value by method, a panel per benchmark."""
    if summary.groups.groupby("benchmark")["n_train"].nunique().max() > 1:
        yield from against_size(summary, "value", summary.value_title)
        return
    labels = summary.best(_MOST_DOTS)
    references = summary.labels_of(ORACLE, "no-action")
    methods = [label for label in labels if label not in references] or labels
    longest = min(max(map(len, methods)), LABEL_LENGTH)
    most = min(MOST_PANELS, (4 if longest < 20 else 3) * (_MOST_DOTS_DOWN // (len(methods) + 3)))
    by_seed = summary.cells.groupby(["benchmark", "seed"])[list(RIVALS["value"])].mean()
    for benchmarks in charts.batches(summary.benchmarks, most):
        figure, panels = dot_panels(benchmarks, methods, summary.value_title)
        for axes, benchmark in zip(panels, benchmarks, strict=True):
            levels = by_seed.loc[benchmark].mean()
            axes.axvline(levels["no_action_value"], **charts.NO_ACTION_LOOK)
            axes.axvline(levels["oracle_value"], **charts.ORACLE_LOOK)
            dots(axes, summary.on(benchmark), methods, "value")
        leader = {"color": RED, "marker": "D", "linestyle": ""}
        entries = {"no action": charts.NO_ACTION_LOOK, "oracle": charts.ORACLE_LOOK}
        charts.key(figure, entries | {"leading method": leader})
        sizes = " or ".join(f"{size:,}" for size in summary.sizes)
        opening = f"{summary.value_name.capitalize()} with {sizes} training rows."
        opening += " Each panel has its own scale."
        yield Drawing(figure, f"{opening} {charts.remarks(summary, labels)}")


def dot_panels(
    titles: Sequence[str], labels: Sequence[str], measure: str
) -> tuple[Figure, list[Axes]]:
    """Panels that share one column of labels."""
    texts = [plain(label, LABEL_LENGTH) for label in labels]
    margin = 0.3 + 0.06 * max(map(room_for, texts))
    columns = len(titles) if len(titles) == 5 and margin < 1 else style.columns_for(len(titles))
    columns = min(columns, 3) if margin > 1.5 else columns
    rows = math.ceil(len(titles) / columns)
    width = min(PAGE_WIDTH, margin + 0.7 + 2.8 * columns)
    height = 0.35 + rows * (0.65 + 0.16 * len(texts) + 0.1 * any("[" in t for t in titles))
    figure, panels = new_figure(len(titles), columns, (width, height))
    for index, (axes, title) in enumerate(zip(panels, titles, strict=True)):
        charts.name_panel(axes, title, int((width - margin) / columns / 0.085))
        axes.set_ylim(len(texts) - 0.4, -0.6)
        first = index % columns == 0
        axes.set_yticks(range(len(texts)) if first else [], texts if first else [])
        axes.tick_params(axis="y", length=0)
        guides: Look = {"color": "#E6E6E6", "linewidth": 0.6, "zorder": 0}
        axes.hlines(range(len(texts)), 0, 1, transform=axes.get_yaxis_transform(), **guides)
        axes.locator_params("x", nbins=3 if columns > 3 else 4, steps=charts.ROUND_STEPS)
    figure.supxlabel(measure, x=(1 + (margin - 0.3) / width) / 2)
    return figure, panels


def dots(axes: Axes, rows: pd.DataFrame, labels: Sequence[str], measure: str) -> None:
    """A dot with its interval for each label, from one benchmark's rows of `Summary.groups`."""
    rows = rows[rows["method"].isin(labels)]
    heights = pd.Index(labels).get_indexer(pd.Index(rows["method"]))
    means, partial = rows[measure].to_numpy(), rows["partial"].to_numpy()
    leads = rows["leads"].to_numpy() & (measure == "value")
    ends = charts.bounds(rows, measure)
    axes.hlines(heights, *ends, colors=np.where(leads, RED, BLUE).tolist(), linewidth=1.2)
    for chosen, colour, face, marker in (
        (~leads & ~partial, BLUE, BLUE, "o"),
        (partial, BLUE, "white", "o"),
        (leads, RED, RED, "D"),
    ):
        axes.plot(means[chosen], heights[chosen], marker, color=colour, markerfacecolor=face)
    for height, ok, text in zip(heights, rows["ok"], charts.cell_texts(rows, measure), strict=True):
        if not ok:
            place: Look = {"ha": "center", "va": "center", "transform": axes.get_yaxis_transform()}
            axes.text(0.5, int(height), text, color=GREY, size=7, style="italic", **place)
    if np.isnan(means).all():
        axes.set_xlim(0, 1)
    axes.margins(x=0.08)


def regret(summary: Summary) -> Iterator[Drawing]:
    """Regret as a heat map of benchmarks and methods, with each method's mean."""
    best = summary.best(_MOST_HEAT_ROWS)
    labels = [label for label in best if label not in summary.labels_of(ORACLE)]
    for size in summary.sizes:
        rows = summary.groups[summary.groups["n_train"] == size]
        means = summary.ranking[summary.ranking["n_train"] == size].set_index("method")["regret"]
        shown = [label for label in labels if label in means.index]
        values, texts = charts.grids(rows, "benchmark", "method", "loss")
        scaled = ", as a share of the best gain," * (not summary.is_chance)
        caption = f"Regret{scaled} with {size:,} training rows."
        caption += _STAR * int(rows["partial"].any())
        most = _MOST_HEAT_ROWS if len(shown) <= _MOST_HEAT_COLUMNS else _MOST_HEAT_COLUMNS
        ranked = [name for name in summary.ranked if name in set(rows["benchmark"])]
        for benchmarks in charts.batches(ranked if shown else [], most):
            cells = values.loc[benchmarks, shown], texts.loc[benchmarks, shown]
            figure = _regret_map(*cells, means, summary.loss_title)
            yield Drawing(figure, f"{caption} {charts.left_out(summary.methods, best)}")


def _regret_map(
    values: pd.DataFrame, texts: pd.DataFrame, means: "pd.Series[float]", title: str
) -> Figure:
    overall = means[values.columns].to_frame().T
    table = pd.concat([values, overall]).rename(columns=lambda label: plain(label, LABEL_LENGTH))
    table.index = pd.Index([*(plain(name, _NAME_LENGTH) for name in values.index), "mean of all"])
    words = pd.concat([texts, overall.map(charts.compact).mask(overall.isna(), "–")])
    if turned := values.shape[1] > _MOST_HEAT_COLUMNS:
        table, words = table.T, words.T
    across, down = (max(map(room_for, axis)) for axis in (table.columns, table.index))
    slanted = across > 10 or across * table.shape[1] > 85
    width = min(PAGE_WIDTH, 1.3 + 0.06 * down + 0.72 * table.shape[1] + 0.02 * across * slanted)
    height = 0.5 + 0.04 * across * slanted + 0.23 * max(table.shape[0], 4)
    figure, (axes,) = new_figure(size=(width, height))
    scale = PowerNorm(0.5, 0, np.nanmax([*table.to_numpy().flat, 0.1]), clip=False)
    image = charts.heat_map(axes, table, words, scale, "YlOrBr")
    if slanted:
        for label in axes.get_xticklabels():
            label.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    (axes.axvline if turned else axes.axhline)(len(values) - 0.5, color="white", linewidth=3)
    figure.colorbar(image, ax=axes, label=title, aspect=30).outline.set_linewidth(0)
    return figure
