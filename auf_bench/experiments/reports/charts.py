"""The few kinds of chart from which the figures of an experiment are put together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike

from auf_bench.arrays import Array
from auf_bench.display.style import GREY, INK, MARKERS, PALETTE, plain, room_for
from auf_bench.experiments.reports.statistics import mean_intervals
from auf_bench.experiments.reports.summary import Summary
from auf_bench.methods.registry import ORACLE

Item = TypeVar("Item")
Look = dict[str, Any]  # keywords of Axes.plot
Line = tuple[pd.DataFrame, Look]  # rows of `Summary.groups`, and how to draw them

MOST_PANELS = 16
MOST_CURVES = len(PALETTE) + 2
LABEL_LENGTH = 40
ROUND_STEPS = [1, 2, 5, 10]  # between ticks

ORACLE_LOOK: Look = {"color": INK, "linestyle": "--", "linewidth": 1}
NO_ACTION_LOOK: Look = {"color": GREY, "linestyle": ":", "linewidth": 1.2}


class Drawing(NamedTuple):
    figure: Figure
    caption: str


def batches(items: Sequence[Item], most: int) -> Iterator[list[Item]]:
    """The items in the fewest even batches of at most `most`."""
    if items:
        size = math.ceil(len(items) / math.ceil(len(items) / most))
        yield from (list(items[start : start + size]) for start in range(0, len(items), size))


def remarks(summary: Summary, shown: Sequence[str] | None = None) -> str:
    """The end of a caption: what the bars are, and what is unfinished or left out."""
    groups = summary.groups
    said = ["Bars are 95% intervals over seeds."] if (groups["ok"] > 1).any() else []
    if (groups["partial"] & (groups["ok"] > 0)).any():
        said.append("A hollow marker is a mean over only some of the seeds.")
    return " ".join([*said, left_out(summary.methods, shown or summary.methods)])


def left_out(labels: Sequence[str], shown: Sequence[str]) -> str:
    note = f"Of {len(labels):,} methods, only the best {len(shown)} are drawn."
    return note if len(shown) < len(labels) else ""


def looks(summary: Summary, labels: Sequence[str]) -> dict[str, Look]:
    """A look for each label. The oracle and doing nothing are drawn as references."""
    fixed = dict.fromkeys(summary.labels_of(ORACLE), ORACLE_LOOK)
    fixed |= dict.fromkeys(summary.labels_of("no-action"), NO_ACTION_LOOK)
    free = free_looks()
    return {label: fixed.get(label) or next(free) for label in labels}


def free_looks() -> Iterator[Look]:
    return ({"color": c, "marker": m} for c, m in zip(cycle(PALETTE), cycle(MARKERS)))


def curves(axes: Axes, lines: Sequence[Line], x: str, measure: str) -> None:
    """A measure against `x`, with its intervals. A failed point leaves a gap."""
    tried = []
    for rows, look in lines:
        xs, ys = (rows := rows.sort_values(x))[x], rows[measure]
        axes.plot(xs, ys, **look)
        tried += xs.tolist()
        if "marker" in look and axes.get_yscale() != "log":
            axes.vlines(xs, *bounds(rows, measure), color=look["color"], lw=0.8, alpha=0.7)
        if "marker" in look and (partial := rows["partial"]).any():
            hollow: Look = look | {"linestyle": "", "markerfacecolor": "white"}
            axes.plot(xs[partial], ys[partial], **hollow)
    value_axis(axes, tried)
    axes.grid(axis="y")
    if axes.get_yscale() != "log":
        axes.locator_params("y", nbins=4, steps=ROUND_STEPS)


def draw_band(axes: Axes, rows: pd.DataFrame, x: str, value: str, **look: Any) -> None:
    """The mean at each `x`, inside its 95% band."""
    means = mean_intervals(rows, [x], value)
    (line,) = axes.plot(means["mean"], **look)
    low, high = means["mean"] - means["margin"], means["mean"] + means["margin"]
    axes.fill_between(means.index, low, high, color=line.get_color(), alpha=0.18, lw=0)


def bounds(rows: pd.DataFrame, measure: str) -> tuple[Array, Array]:
    """The ends of intervals, cut to the values that the measure can take."""
    means, margins = rows[[measure, f"{measure}_margin"]].to_numpy().T
    is_free = measure in ("value", "regret") and not rows["is_chance"].all()
    least, most = (-np.inf, np.inf) if is_free else (-1 if measure == "regret" else 0, 1)
    return np.maximum(means - margins, least), np.minimum(means + margins, most)


def key(figure: Figure, entries: Mapping[str, Look]) -> None:
    """A legend above the panels, with the figure made taller to hold it."""
    labels = [plain(label, LABEL_LENGTH) for label in entries]
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.6 + 0.068 * max(map(room_for, labels), default=0))))
    rows = math.ceil(len(labels) / columns)
    figure.set_size_inches(width, height + 0.18 * rows)
    handles = [Line2D([], [], **look) for look in entries.values()]
    figure.legend(handles, labels, loc="outside upper center", ncols=math.ceil(len(labels) / rows))


def value_axis(axes: Axes, values: ArrayLike) -> None:
    """Scale x to the values tried: by ratios if they are far apart, with ticks that stay apart."""
    tried = np.unique(values)
    if len(tried) and 0 < 8 * tried[0] <= tried[-1]:
        axes.set_xscale("log")
    places = axes.xaxis.get_transform().transform(tried)
    span = np.ptp(places) if len(tried) > 1 else 1
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    ticks, edge = [], -math.inf
    for value, place in zip(tried, places / span * inches, strict=True):
        half = 0.015 + 0.033 * len(short(value))
        if place - half >= edge:
            ticks.append(value)
            edge = place + half
    axes.set_xticks(ticks, map(short, ticks))
    axes.set_xticks([], minor=True)


def log_ticks(axes: Axes) -> None:
    """Tick a logarithmic y. It spans a factor of five or more, so that jitter stays small."""
    low, high = axes.get_ylim()
    widening = max(1.0, 5 * low / high) ** 0.5
    axes.set_ylim(low / widening, high * widening)
    steps = (1,) if high > 500 * low else (1, 2, 5)
    axes.yaxis.set_major_locator(LogLocator(subs=steps, numticks=12))
    axes.yaxis.set_major_formatter(lambda value, _: short(value))
    axes.set_yticks([], minor=True)


def short(value: float) -> str:
    """A number in few characters: 0.05, 2e-4, 300, 10k, 1M."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e9:
            return f"{value / size:.3g}{suffix}"
    if 0 < abs(value) < 1e-2:
        return np.format_float_scientific(value, precision=2, trim="-", exp_digits=1)
    return f"{value:.3g}"


def cell_texts(rows: pd.DataFrame, measure: str) -> list[str]:
    """What a heat map writes for rows of `Summary.groups`. A star marks an unfinished mean."""
    columns = rows[[measure, "ok", "partial", "failed"]].itertuples(index=False)
    return [
        compact(mean) + "*" * partial if ok else "failed" if failed else "missing"
        for mean, ok, partial, failed in columns
    ]


def grids(
    rows: pd.DataFrame, down: str, across: str, measure: str
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The values and the texts of a heat map, from rows of `Summary.groups`."""
    cells = rows.assign(text=cell_texts(rows, measure)).set_index([down, across])
    return cells[measure].unstack(), cells["text"].unstack()


def compact(value: float) -> str:
    """A probability as .123, and a larger amount to three figures."""
    text = f"{value:z.3f}".replace("0.", ".", 1) if abs(value) <= 1 else short(value)
    return text.replace("-", "−")


def heat_map(
    axes: Axes, values: pd.DataFrame, texts: pd.DataFrame, scale: Normalize, colours: str
) -> AxesImage:
    """Coloured cells with `texts` written in them, if those have room. Labels must be plain."""
    image = axes.imshow(values.to_numpy(dtype=float), cmap=colours, norm=scale, aspect="auto")
    for axis, labels in ((axes.xaxis, values.columns), (axes.yaxis, values.index)):
        step = math.ceil(len(labels) / 40)
        axis.set_ticks(range(0, len(labels), step), list(labels[::step]))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if values.shape[1] <= 13 and values.shape[0] <= 40:
        shades = image.to_rgba(values.to_numpy(dtype=float))
        dark = (shades[..., :3] @ [0.3, 0.59, 0.11] < 0.5) & (shades[..., 3] > 0)
        for (row, column), text in np.ndenumerate(texts.to_numpy()):
            colour = "white" if dark[row, column] else INK
            if isinstance(text, str):
                place: Look = {"ha": "center", "va": "center", "in_layout": False}
                axes.text(column, row, text, color=colour, size=7, **place)
    return image


def name_panel(axes: Axes, benchmark: str, limit: int) -> None:
    """A benchmark's settings go on a second line, in smaller letters, of which more fit."""
    name, _, settings = benchmark.removesuffix("]").partition("[")
    if settings:
        axes.set_title(
            "\n".join(plain(line, limit * 5 // 4) for line in (name, settings)), size=7.5
        )
    else:
        axes.set_title(plain(benchmark, limit))
