"""A task's causal graph as a figure, with each variable coloured by its role."""

import textwrap
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch, Patch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path
from matplotlib.transforms import Bbox

from auf_bench.display.graph_layout import Layout, Point, lay_out
from auf_bench.display.style import BLUE, DPI, GREEN, GREY, INK, PINK, RED, plain, styled
from auf_bench.problem.graph import Graph, ancestors
from auf_bench.problem.task import Task

_COLOURS = {
    **{"round before": INK, "context": BLUE, "confounder": PINK},
    **{"action": RED, "other": GREY, "outcome": GREEN},
}
_TINT = 0.16  # the opacity of a box's fill
_FONT, _LINE_HEIGHT, _MARGIN, _LEGEND = 9.0, 11.0, 8.0, 30.0  # points
_WRAP, _LONGEST_NAME = 22, 64  # characters
_SMALLEST_WIDTH, _LARGEST_SIDE = 340.0, 2400.0  # points
_HOW_TO_READ = "A dot: the variable above it is a cause of the one to its right."


def roles(task: Task) -> dict[str, str]:
    """Each variable's role. A confounder causes an action and, by another path, an outcome."""
    found = dict.fromkeys(task.variables, "other")
    for part, altered in [(p, names) for p in task.parts for names in p.allowed_sets]:
        causes = ancestors(part.dag(altered), task.outcomes, cut=altered)
        candidates = (*part.adjustment_set(altered), *part.intermediates(altered))
        found |= dict.fromkeys(causes.intersection(candidates), "confounder")
    named = {"context": task.timeline, "action": task.actions, "outcome": task.outcomes}
    named["round before"] = tuple(task.lags)
    return found | {name: role for role, names in named.items() for name in names}


def timing(task: Task) -> dict[str, str]:
    """At which of several stages each variable is seen or set."""
    found: dict[str, list[str]] = {}
    for number, stage in enumerate(task.stages if task.later else (), 1):
        for verb, names in (("seen", stage.see), ("set", stage.actions)):
            for name in names:
                found.setdefault(name, []).append(f"{verb} at {number}")
    return {name: ", ".join(events) for name, events in found.items()}


def draw_graph(task: Task) -> Figure:
    """The graph in a figure of the size that it needs."""
    return draw_roles(task.graph, roles(task), timing(task))


@styled()
def draw_roles(graph: Graph, role_of: Mapping[str, str], when: Mapping[str, str]) -> Figure:
    """`draw_graph` for a saved graph and the `roles` and `timing` of its variables."""
    labels = {
        name: textwrap.fill(plain(name, _LONGEST_NAME).replace(r"\$", "$"), _WRAP)
        + (f"\n{when[name]}" if name in when else "")
        for name in graph.parents
    }
    layout = lay_out(graph, {name: _size(label) for name, label in labels.items()})
    figure, axes, scale = _canvas(layout.bounds.padded(_MARGIN))
    colours = {name: _COLOURS[role] for name, role in role_of.items()}
    _draw_lines(axes, layout, colours, scale)
    for name, box in layout.boxes.items():
        _draw_box(axes, box, fc=(colours[name], _TINT), ec=colours[name], lw=scale, zorder=3)
        centre = (box.x0 + box.width / 2, box.y0 + box.height / 2)
        axes.text(
            *centre, labels[name], ha="center", va="center", size=_FONT * scale, parse_math=False
        )
    used = set(colours.values())
    keys = [Patch(fc=(c, _TINT), ec=c, label=r) for r, c in _COLOURS.items() if c in used]
    if layout.frames:
        keys.append(Patch(fill=False, ec=INK, ls="--", lw=0.7, label="mutual"))
    title = _HOW_TO_READ if layout.dots else None
    spacing: dict[str, Any] = {"handlelength": 1.1, "handletextpad": 0.5, "columnspacing": 1.1}
    figure.legend(handles=keys, title=title, loc="lower center", ncols=len(keys), **spacing)
    return figure


def _size(label: str) -> Point:
    font, lines = FontProperties(size=_FONT), label.splitlines() or [""]
    width = max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines)
    return max(width + 13, 28), _LINE_HEIGHT * len(lines) + 8


def _canvas(bounds: Bbox) -> tuple[Figure, Axes, float]:
    """Axes whose unit is a point of the layout, and that unit's printed size in points."""
    scale = min(1.0, _LARGEST_SIDE / max(bounds.size))
    width, height = max(bounds.width * scale, _SMALLEST_WIDTH), bounds.height * scale + _LEGEND
    figure = Figure(figsize=(width / 72, height / 72), dpi=DPI)
    axes = figure.add_axes((0, _LEGEND / height, 1, 1 - _LEGEND / height))
    axes.set(xlim=bounds.intervalx, ylim=bounds.intervaly[::-1], aspect="equal")
    axes.set_axis_off()
    return figure, axes, scale


def _draw_lines(axes: Axes, layout: Layout, colours: dict[str, str], scale: float) -> None:
    """The edges, and for each mutual block a frame and two-way arrows between its neighbours."""

    def draw(path: Path, ends: str, colour: str) -> None:
        look: dict[str, Any] = {"color": colour, "lw": 0.8 * scale, "mutation_scale": 9 * scale}
        axes.add_artist(FancyArrowPatch(path=path, arrowstyle=ends, joinstyle="miter", **look))

    for source, path, arrow in layout.lines:
        draw(path, "-|>" if arrow else "-", colours[source] if source else "#555555")
    xs, ys = np.reshape([point for _, point in layout.dots], (-1, 2)).T
    axes.scatter(xs, ys, (5.5 * scale) ** 2, [colours[n] for n, _ in layout.dots], lw=0, zorder=2)
    for members, frame in layout.frames.items():
        _draw_box(axes, frame, fill=False, ec=INK, ls="--", lw=0.7 * scale)
        boxes = sorted((layout.boxes[name] for name in members), key=lambda box: box.y0)
        for upper, lower in pairwise(boxes):
            x = (max(upper.x0, lower.x0) + min(upper.x1, lower.x1)) / 2 + 2
            draw(Path([(x, upper.y1), (x, lower.y0)]), "<|-|>", INK)


def _draw_box(axes: Axes, box: Bbox, **look: Any) -> None:
    shape = "round,pad=0,rounding_size=4"
    axes.add_artist(FancyBboxPatch((box.x0, box.y0), box.width, box.height, shape, **look))
