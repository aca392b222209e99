"""The few kinds of chart from which the figures of an experiment are put together."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, NullLocator

from auf_bench.arrays import Array
from auf_bench.display.style import GREY, INK, MARKERS, PALETTE, plain, room_for
from auf_bench.experiments.reports.summary import Summary
from auf_bench.methods.registry import ORACLE

Item = TypeVar("Item")
Look = dict[str, Any]  # keywords of Axes.plot

MOST_PANELS = 16
MOST_CURVES = len(PALETTE) + 2
LABEL_LENGTH, TITLE_LENGTH = 40, 26

ORACLE_LOOK: Look = {"color": INK, "linestyle": "--", "linewidth": 1}
NO_ACTION_LOOK: Look = {"color": GREY, "linestyle": ":", "linewidth": 1.2}


@dataclass(frozen=True)
class Drawing:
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
    if groups["ok"].between(0, groups["planned"], inclusive="neither").any():
        said.append("A hollow marker is a mean over only some of the seeds.")
    return " ".join([*said, left_out(summary, shown or summary.methods)])


def left_out(summary: Summary, shown: Sequence[str]) -> str:
    total = len(summary.methods)
    note = f"Of {total:,} methods, only the best {len(shown)} are drawn."
    return note if len(shown) < total else ""


def looks(summary: Summary, labels: Sequence[str]) -> dict[str, Look]:
    """A look for each label. The oracle and doing nothing are drawn as references."""
    fixed = dict.fromkeys(summary.labels_of(ORACLE), ORACLE_LOOK)
    fixed |= dict.fromkeys(summary.labels_of("no-action"), NO_ACTION_LOOK)
    free = free_looks()
    return {label: fixed.get(label) or next(free) for label in labels}


def free_looks() -> Iterator[Look]:
    return ({"color": c, "marker": m} for c, m in zip(cycle(PALETTE), cycle(MARKERS)))


def curve(axes: Axes, rows: pd.DataFrame, x: str, measure: str, look: Look) -> None:
    """A measure against `x`, from rows of `Summary.groups`. A failed point leaves a gap."""
    rows = rows.sort_values(x)
    xs, ys = rows[x].to_numpy(dtype=float), rows[measure].to_numpy(dtype=float)
    margins = rows[f"{measure}_margin"].to_numpy(dtype=float)
    axes.plot(xs, ys, **look)
    if "marker" in look:
        if axes.get_yscale() != "log":
            axes.vlines(xs, *bounds(ys, margins, measure), color=look["color"], lw=0.8, alpha=0.7)
        if (partial := (rows["ok"] < rows["planned"]).to_numpy()).any():
            hollow: Look = look | {"linestyle": "", "markerfacecolor": "white"}
            axes.plot(xs[partial], ys[partial], **hollow)


def bounds(means: Array, margins: Array, measure: str) -> tuple[Array, Array]:
    """The ends of intervals, cut to the values that the measure can take."""
    least = -1 if measure == "regret" else 0
    return np.maximum(means - margins, least), np.minimum(means + margins, 1)


def key(figure: Figure, entries: Mapping[str, Look]) -> None:
    """A legend above the panels, with the figure made taller to hold it."""
    labels = [plain(label, LABEL_LENGTH) for label in entries]
    width, height = figure.get_size_inches()
    columns = max(1, int(width / (0.6 + 0.068 * max(map(room_for, labels), default=0))))
    rows = math.ceil(len(labels) / columns)
    figure.set_size_inches(width, height + 0.18 * rows)
    handles = [Line2D([], [], **look) for look in entries.values()]
    figure.legend(handles, labels, loc="outside upper center", ncols=math.ceil(len(labels) / rows))


def value_axis(axes: Axes, values: Sequence[float]) -> None:
    """Scale x to the values tried: by ratios if they are far apart, with ticks that stay apart."""
    tried = sorted(set(values))
    by_ratio = tried[0] > 0 and tried[-1] >= 8 * tried[0]
    if by_ratio:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
    places = np.log(tried) if by_ratio else np.array(tried)
    inches = axes.get_position().width * axes.figure.bbox.width / axes.figure.dpi
    ticks, edge = [], -math.inf
    for value, place in zip(tried, places / (np.ptp(places) or 1) * inches, strict=True):
        half = 0.015 + 0.033 * len(short(value))
        if place - half >= edge:
            ticks.append(value)
            edge = place + half
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: short(value)))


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
    columns = rows[[measure, "ok", "planned", "failed"]].itertuples(index=False)
    return [
        compact(mean) + "*" * (ok < planned) if ok else "failed" if failed else "missing"
        for mean, ok, planned, failed in columns
    ]


def compact(probability: float) -> str:
    return f"{probability:z.3f}".replace("0.", ".", 1).replace("-", "−")


def heat_map(
    axes: Axes, values: pd.DataFrame, texts: Array, scale: Normalize, colours: str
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
        for (row, column), text in np.ndenumerate(texts):
            colour = "white" if dark[row, column] else INK
            if isinstance(text, str):
                place: Look = {"ha": "center", "va": "center", "in_layout": False}
                axes.text(column, row, text, color=colour, size=7, **place)
    return image
