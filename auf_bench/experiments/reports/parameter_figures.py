"""Figures of the value against the methods' parameters."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product, starmap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from auf_bench.display.style import PAGE_WIDTH, PALETTE, new_figure, plain
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import Drawing, Look
from auf_bench.experiments.reports.published import from_paper, published_ridge
from auf_bench.experiments.reports.summary import RIDGES, Summary, Sweep, distinctions, sweeps

_LEAST_SPAN = 0.05  # of a colour scale, so that noise does not look like a pattern
_MOST_MAPS = 24
_STAR = "A star marks a mean over only some of the seeds."


def ridge_grid(summary: Summary) -> Iterator[Drawing]:
    """A heat map for each grid over both ridges, and the paper's own where it applies."""
    grids = sweeps(summary, *RIDGES)
    titles = [
        [grid.benchmark] if words == grid.name else [grid.benchmark, words]
        for grid, words in zip(grids, distinctions(grids), strict=True)
    ]
    caption = f"{summary.value_name.capitalize()} over the two ridge penalties."
    caption += " Each panel has its own colour scale."
    if len(grids) > _MOST_MAPS:
        caption += f" Of {len(grids):,} grids, the first {_MOST_MAPS} are drawn."
    for batch in charts.batches(list(zip(grids, titles, strict=True))[:_MOST_MAPS], 6):
        widest = max(grid.rows["value1"].nunique() for grid, _ in batch)
        columns = min(len(batch), 1 if widest > 8 else 2 if widest > 5 or len(batch) == 4 else 3)
        width = min(PAGE_WIDTH, columns * max(3.0, 0.5 * widest))
        height = 2.4 * math.ceil(len(batch) / columns)
        figure, panels = new_figure(len(batch), columns, (width, height))
        for axes, (grid, title) in zip(panels, batch, strict=True):
            values, texts = _grid(grid)
            _ridge_map(axes, values, texts, _scale(values), summary.value_name)
            axes.set_title("\n".join(plain(line, 84 // max(columns, 2)) for line in title))
        unfinished = any(grid.rows["partial"].any() for grid, _ in batch)
        yield Drawing(figure, f"{caption} {_STAR * unfinished}")
    for grid in grids:
        if (theirs := published_ridge(summary, grid)) is not None:
            yield _beside_published(grid, theirs)
            break


def _beside_published(grid: Sweep, theirs: pd.DataFrame) -> Drawing:
    ours, texts = _grid(grid)
    scale = _scale(ours, theirs)
    figure, (left, right) = new_figure(2, size=(PAGE_WIDTH, 2.8))
    _ridge_map(left, ours, texts, scale)
    theirs = theirs.rename(index="×{:g}".format, columns="×{:g}".format)
    _ridge_map(right, theirs, theirs.map(charts.compact), scale)
    oracle = grid.rows["oracle"].mean()
    left.set_title(f"{plain(grid.benchmark)}, measured (oracle {charts.compact(oracle)})")
    right.set_title(f"{plain(grid.benchmark)}, published")
    figure.colorbar(right.images[0], ax=[left, right], label="success").outline.set_linewidth(0)
    seeds = from_paper("protocol")["seeds"]
    caption = (
        f"The ridge study beside the published one, which has {seeds} seeds and gives its "
        "penalties only as multiples of values that it does not state. We read its rows as ridge_h."
    )
    return Drawing(figure, caption)


def _grid(grid: Sweep) -> tuple[pd.DataFrame, pd.DataFrame]:
    values, texts = charts.grids(grid.rows, "value0", "value1", "value")
    return values.rename(index=charts.short, columns=charts.short), texts


def _scale(*tables: pd.DataFrame) -> Normalize:
    known = np.ma.masked_invalid(np.hstack(tables)).compressed().tolist() or [0, 1]
    return Normalize(min(*known, max(known) - _LEAST_SPAN), max(known))


def _ridge_map(
    axes: Axes, values: pd.DataFrame, texts: pd.DataFrame, scale: Normalize, title: str = "success"
) -> None:
    axes.set(ylabel=RIDGES[0], xlabel=RIDGES[1])
    image = charts.heat_map(axes, values, texts, scale, "viridis")
    if not axes.texts:
        axes.figure.colorbar(image, ax=axes, label=title)


def parameter_curves(summary: Summary) -> Iterator[Drawing]:
    """A row of panels per benchmark, and a column per parameter that some methods sweep."""
    settings = starmap(summary.params, product(summary.entries, summary.benchmarks))
    names = {name for params in settings for name in params}
    if "ridge-grid" in summary.spec["figures"] and sweeps(summary, *RIDGES):
        names -= set(RIDGES)
    found = {name: some for name in sorted(names) if (some := sweeps(summary, name))}
    for parameters in charts.batches(list(found), 4):
        swept = {sweep.benchmark for name in parameters for sweep in found[name]}
        for benchmarks in charts.batches([b for b in summary.benchmarks if b in swept], 6):
            yield _curves(summary, {name: found[name] for name in parameters}, benchmarks)


def _curves(summary: Summary, found: dict[str, list[Sweep]], benchmarks: list[str]) -> Drawing:
    size = (min(PAGE_WIDTH, 1.4 + 2.6 * len(found)), 0.9 + 1.35 * len(benchmarks))
    figure, panels = new_figure(len(found) * len(benchmarks), len(found), size, sharey="row")
    looks: dict[str, Look] = defaultdict(charts.free_looks().__next__)
    crowded = False
    for axes, (benchmark, name) in zip(panels, product(benchmarks, found), strict=True):
        own = [sweep for sweep in found[name] if sweep.benchmark == benchmark]
        crowded |= len(own) > len(PALETTE)
        own = sorted(own, key=lambda s: -np.nan_to_num(s.rows["value"].max()))[: len(PALETTE)]
        lines = [(s.rows, looks[words]) for s, words in zip(own, distinctions(own), strict=True)]
        charts.curves(axes, lines, "value0", "value")
        if own:
            axes.axhline(
                pd.concat(s.rows["oracle_value"] for s in own).median(), **charts.ORACLE_LOOK
            )
        axes.set_xlabel(plain(name, 20) if benchmark == benchmarks[-1] else "")
        axes.set_ylabel(plain(benchmark, 20) if name == next(iter(found)) else "")
    figure.supylabel(summary.value_title)
    charts.key(figure, looks | {"oracle": charts.ORACLE_LOOK})
    caption = f"{summary.value_name.capitalize()} against one parameter, with the others fixed."
    caption += f" A panel shows only its {len(PALETTE)} best curves." * crowded
    return Drawing(figure, f"{caption} {charts.remarks(summary)}")
