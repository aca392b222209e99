"""Figures of success against the methods' parameters."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from auf_bench.arrays import Array
from auf_bench.display.style import PAGE_WIDTH, PALETTE, new_figure, plain
from auf_bench.experiments.reports import charts
from auf_bench.experiments.reports.charts import Drawing, Look
from auf_bench.experiments.reports.published import load_published, published_ridge
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.reports.sweeps import RIDGES, Sweep, distinctions, is_number, sweeps

_LEAST_SPAN = 0.05  # of a colour scale, so that noise does not look like a pattern
_MOST_MAPS = 24
_STAR = "A star marks a mean over only some of the seeds."


def ridge_grid(summary: Summary) -> Iterator[Drawing]:
    """A heat map for each grid over both ridges, and the paper's own where it applies."""
    grids = sweeps(summary, *RIDGES)
    titles = [
        grid.benchmark if words == grid.name else f"{grid.benchmark}\n{words}"
        for grid, words in zip(grids, distinctions(grids), strict=True)
    ]
    caption = "Success over the two ridge penalties. Each panel has its own colour scale."
    if len(grids) > _MOST_MAPS:
        caption += f" Of {len(grids):,} grids, the first {_MOST_MAPS} are drawn."
    for batch in charts.batches(list(zip(grids, titles, strict=True))[:_MOST_MAPS], 6):
        widest = max(grid.rows["value1"].nunique() for grid, _ in batch)
        columns = min(len(batch), 1 if widest > 8 else 2 if widest > 5 or len(batch) == 4 else 3)
        size = (
            min(PAGE_WIDTH, columns * max(3.0, 0.5 * widest)),
            2.4 * math.ceil(len(batch) / columns),
        )
        figure, panels = new_figure(len(batch), columns, size)
        for axes, (grid, title) in zip(panels, batch, strict=True):
            values, texts = _grid(grid)
            _ridge_map(axes, values, texts, _scale(values.to_numpy()))
            axes.set_title(
                "\n".join(plain(line, 84 // max(columns, 2)) for line in title.split("\n"))
            )
        unfinished = any((grid.rows["ok"] < grid.rows["planned"]).any() for grid, _ in batch)
        yield Drawing(figure, f"{caption} {_STAR * unfinished}")
    for grid in grids:
        if (theirs := published_ridge(summary, grid)) is not None:
            yield _beside_published(grid, theirs)
            break


def _beside_published(grid: Sweep, theirs: pd.DataFrame) -> Drawing:
    ours, texts = _grid(grid)
    scale = _scale(np.hstack([ours, theirs]))
    figure, (left, right) = new_figure(2, size=(PAGE_WIDTH, 2.8))
    _ridge_map(left, ours, texts, scale)
    theirs = theirs.rename(index="×{:g}".format, columns="×{:g}".format)
    image = _ridge_map(right, theirs, theirs.map(charts.compact).to_numpy(), scale)
    oracle = grid.rows["oracle"].mean()
    left.set_title(f"{plain(grid.benchmark)}, measured (oracle {charts.compact(oracle)})")
    right.set_title(f"{plain(grid.benchmark)}, published")
    figure.colorbar(image, ax=[left, right], label="success").outline.set_linewidth(0)
    protocol = load_published().protocol
    caption = (
        f"The ridge study beside the published one, which has {protocol.seeds} seeds and gives its "
        "penalties only as multiples of values that it does not state. We read its rows as ridge_h."
    )
    return Drawing(figure, caption)


def _grid(grid: Sweep) -> tuple[pd.DataFrame, Array]:
    rows = grid.rows.assign(text=charts.cell_texts(grid.rows, "success"))
    values, texts = (
        rows.pivot(index="value0", columns="value1", values=name) for name in ("success", "text")
    )
    return values.rename(index=charts.short, columns=charts.short), texts.to_numpy(dtype=object)


def _scale(values: Array) -> Normalize:
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([0, 1])
    return Normalize(min(known.min(), known.max() - _LEAST_SPAN), known.max())


def _ridge_map(axes: Axes, values: pd.DataFrame, texts: Array, scale: Normalize) -> AxesImage:
    axes.set(ylabel=RIDGES[0], xlabel=RIDGES[1])
    image = charts.heat_map(axes, values, texts, scale, "viridis")
    if not axes.texts:
        axes.figure.colorbar(image, ax=axes, label="success")
    return image


def parameter_curves(summary: Summary) -> Iterator[Drawing]:
    """A row of panels per benchmark, and a column per parameter that some methods sweep."""
    names = dict.fromkeys(
        name
        for benchmark in summary.benchmarks
        for label in summary.entries
        for name, value in summary.params(label, benchmark).items()
        if is_number(value)
    )
    mapped = RIDGES if "ridge-grid" in summary.spec["figures"] and sweeps(summary, *RIDGES) else ()
    found = {
        name: s for name in sorted(names) if name not in mapped and (s := sweeps(summary, name))
    }
    for parameters in charts.batches(list(found), 4):
        swept = {sweep.benchmark for name in parameters for sweep in found[name]}
        for benchmarks in charts.batches([b for b in summary.benchmarks if b in swept], 6):
            yield _curves(summary, {name: found[name] for name in parameters}, benchmarks)


def _curves(summary: Summary, found: dict[str, list[Sweep]], benchmarks: list[str]) -> Drawing:
    size = (min(PAGE_WIDTH, 1.4 + 2.6 * len(found)), 0.9 + 1.35 * len(benchmarks))
    figure, panels = new_figure(len(found) * len(benchmarks), len(found), size, sharey="row")
    free, crowded = charts.free_looks(), False
    looks: dict[str, Look] = {}
    for row, benchmark in enumerate(benchmarks):
        for column, (name, candidates) in enumerate(found.items()):
            axes = panels[row * len(found) + column]
            own = [sweep for sweep in candidates if sweep.benchmark == benchmark]
            crowded |= len(own) > len(PALETTE)
            own = sorted(own, key=lambda s: -np.nan_to_num(s.rows["success"].max()))[: len(PALETTE)]
            for sweep, words in zip(own, distinctions(own), strict=True):
                looks[words] = looks.get(words) or next(free)
                charts.curve(axes, sweep.rows, "value0", "success", looks[words])
            _finish_panel(axes, own)
            axes.set_xlabel(plain(name, 20) if row == len(benchmarks) - 1 else "")
            axes.set_ylabel("" if column else plain(benchmark, 20))
    figure.supylabel("chance of meeting the goal")
    charts.key(figure, looks | {"oracle": charts.ORACLE_LOOK})
    caption = "Success against one parameter, with the others fixed."
    caption += f" A panel shows only its {len(PALETTE)} best curves." * crowded
    return Drawing(figure, f"{caption} {charts.remarks(summary)}")


def _finish_panel(axes: Axes, own: list[Sweep]) -> None:
    axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    axes.grid(axis="y")
    if not own:
        axes.set_xticks([])
        return
    rows = pd.concat([sweep.rows for sweep in own])
    axes.axhline(rows["oracle"].median(), **charts.ORACLE_LOOK)
    charts.value_axis(axes, rows["value0"].tolist())
