"""A task's causal graph as a figure, with each variable coloured by its role."""

import textwrap
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import FancyBboxPatch, Patch
from matplotlib.path import Path
from matplotlib.textpath import text_to_path

from auf_bench.display.graph_layout import Box, Layout, Point, Route, lay_out
from auf_bench.display.style import BLUE, GREEN, GREY, INK, PINK, RED, new_figure, plain, styled
from auf_bench.problem.graph import Graph, ancestors
from auf_bench.problem.task import Task

_COLOURS = {"context": BLUE, "confounder": PINK, "action": RED, "other": GREY, "outcome": GREEN}
_FONT, _LINE_HEIGHT, _MARGIN, _LEGEND = 9.0, 11.0, 8.0, 28.0  # points
_WRAP, _LONGEST_NAME = 22, 64  # characters
_SMALLEST_WIDTH, _LARGEST_SIDE = 340.0, 2400.0  # points
_HOW_TO_READ = "A dot: the variable above it is a cause of the one to its right."


def roles(task: Task) -> dict[str, str]:
    """Each variable's role. A confounder causes an action and, by another path, an outcome."""
    found = dict.fromkeys(task.variables, "other")
    for altered in task.allowed_sets:
        causes = ancestors(task.dag(altered), task.outcomes, cut=altered)
        candidates = (*task.adjustment_set(altered), *task.intermediates(altered))
        found |= dict.fromkeys(causes.intersection(candidates), "confounder")
    named = {"context": task.context, "action": task.actions, "outcome": task.outcomes}
    return found | {name: role for role, names in named.items() for name in names}


def draw_graph(task: Task, axes: Axes | None = None) -> Figure:
    """Draw the graph into `axes`, shrunk if need be, or into a new figure of the right size."""
    return draw_roles(task.graph, roles(task), axes)


@styled()
def draw_roles(graph: Graph, role_of: Mapping[str, str], axes: Axes | None = None) -> Figure:
    """`draw_graph` for a saved graph and the `roles` of its variables."""
    labels = {
        name: textwrap.fill(plain(name, _LONGEST_NAME).replace(r"\$", "$"), _WRAP)
        for name in graph.parents
    }
    layout = lay_out(graph, {name: _size(label) for name, label in labels.items()})
    axes, scale = _canvas(layout.bounds, axes)
    colours = {name: _COLOURS[role] for name, role in role_of.items()}
    _draw_lines(axes, layout, colours, scale)
    _draw_blocks(axes, layout, scale)
    for name, box in layout.boxes.items():
        _draw_box(axes, box, fc=_tint(colours[name]), ec=colours[name], lw=scale, zorder=3)
        centre = (box.left + box.width / 2, box.middle)
        axes.text(
            *centre, labels[name], ha="center", va="center", size=_FONT * scale, parse_math=False
        )
    keys = [Patch(fc=_tint(c), ec=c, label=r) for r, c in _COLOURS.items() if r in role_of.values()]
    if layout.frames:
        keys.append(Patch(fill=False, ec=INK, ls="--", lw=0.7, label="mutual"))
    small = min(1.0, axes.bbox.width * 72 / axes.figure.dpi / _SMALLEST_WIDTH)
    legend = axes.legend(
        handles=keys,
        title=_HOW_TO_READ if layout.dots else None,
        title_fontsize=7.5 * small,
        fontsize=8 * small,
        loc="lower center",
        ncols=len(keys),
        handlelength=1.1,
        handletextpad=0.5,
        columnspacing=1.1,
        borderaxespad=0.1,
    )
    legend.set_in_layout(False)
    return axes.figure.figure


def _size(label: str) -> Point:
    font, lines = FontProperties(size=_FONT), label.splitlines() or [""]
    width = max(text_to_path.get_text_width_height_descent(t, font, False)[0] for t in lines)
    return max(width + 13, 28), _LINE_HEIGHT * len(lines) + 8


def _canvas(bounds: Box, axes: Axes | None) -> tuple[Axes, float]:
    """Axes whose unit is a point of the layout, and that unit's printed size in points."""
    width, height = bounds.width + 2 * _MARGIN, bounds.height + 2 * _MARGIN
    if axes is None:
        scale = min(1.0, _LARGEST_SIDE / max(width, height))
        inches = (max(width * scale, _SMALLEST_WIDTH) / 72, (height * scale + _LEGEND) / 72)
        figure, (axes,) = new_figure(size=inches)
        figure.set_layout_engine("none")
        axes.set_position((0, 0, 1, 1))
    across, down = (side * 72 / axes.figure.dpi for side in (axes.bbox.width, axes.bbox.height))
    scale = min(1.0, across / width, max(down - _LEGEND, 1) / height)
    left = bounds.left - (across / scale - bounds.width) / 2
    top = bounds.top - ((down - _LEGEND) / scale - bounds.height) / 2
    axes.set(xlim=(left, left + across / scale), ylim=(top + down / scale, top), aspect="equal")
    axes.set_axis_off()
    return axes, float(scale)


def _draw_lines(axes: Axes, layout: Layout, colours: dict[str, str], scale: float) -> None:
    inks = [colours[line.source] if line.source else "#555555" for line in layout.lines]
    paths = [_curve(line) for line in layout.lines]
    axes.add_collection(PathCollection(paths, facecolors="none", edgecolors=inks, lw=0.8 * scale))
    arrows = [(line, ink) for line, ink in zip(layout.lines, inks, strict=True) if line.arrow]
    heads = [_head(line.points[-1], (1, 0)) for line, _ in arrows]
    axes.add_collection(PolyCollection(heads, facecolors=[ink for _, ink in arrows], lw=0))
    if layout.dots:
        names, points = zip(*layout.dots, strict=True)
        xs, ys = zip(*points, strict=True)
        axes.scatter(xs, ys, s=(5.5 * scale) ** 2, c=[colours[n] for n in names], lw=0, zorder=2)


def _curve(line: Route) -> Path:
    """Smooth steps from each point to the next, stopping inside the arrow's head."""
    points = [*line.points[:-1], (line.points[-1][0] - 3 * line.arrow, line.points[-1][1])]
    vertices = points[:1]
    for (x0, y0), (x1, y1) in pairwise(points):
        vertices += [((x0 + x1) / 2, y0), ((x0 + x1) / 2, y1), (x1, y1)]
    return Path(vertices, [Path.MOVETO] + [Path.CURVE4] * (len(vertices) - 1))


def _head(tip: Point, direction: Point) -> list[Point]:
    (x, y), (dx, dy) = tip, direction
    return [tip, *((x - 5.5 * dx + side * dy, y - 5.5 * dy + side * dx) for side in (-2.1, 2.1))]


def _draw_blocks(axes: Axes, layout: Layout, scale: float) -> None:
    """A dashed frame around each mutual block, and a two-way arrow between its neighbours."""
    for members, frame in layout.frames.items():
        _draw_box(axes, frame, fill=False, ec=INK, ls="--", lw=0.7 * scale)
        for upper, lower in pairwise(layout.boxes[name] for name in members):
            x = (lower.left + min(upper.right, lower.right)) / 2 + 2
            heads = [_head((x, upper.bottom), (0, -1)), _head((x, lower.top), (0, 1))]
            shaft = [(x, upper.bottom + 3), (x, lower.top - 3)]
            axes.add_collection(LineCollection([shaft], colors=INK, lw=0.8 * scale))
            axes.add_collection(PolyCollection(heads, facecolors=INK, lw=0))


def _draw_box(axes: Axes, box: Box, **look: Any) -> None:
    corner, shape = (box.left, box.top), "round,pad=0,rounding_size=4"
    axes.add_artist(FancyBboxPatch(corner, box.width, box.height, boxstyle=shape, **look))


def _tint(colour: str) -> tuple[float, float, float]:
    red, green, blue = (0.84 + 0.16 * part for part in to_rgb(colour))
    return red, green, blue
