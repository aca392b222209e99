"""Where a causal graph's boxes and arrows go, in points, with y growing downwards.

A sparse graph is drawn in layers from left to right. Arrows that cross too often cannot be
followed, so a dense one is drawn as a staircase: a row per variable, a line running down from
each cause, and a dot where that line feeds a row.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from auf_bench.problem.graph import Graph, ordered

Point = tuple[float, float]
Sizes = Mapping[str, Point]  # each variable's width and height

_MOST_EDGES, _MOST_CROSSINGS, _WIDEST = 36, 14, 800.0  # beyond these, layers are unreadable
_LAYER_GAP, _NODE_GAP, _LANE_GAP = 42.0, 18.0, 10.0
_STEP, _ROW_GAP, _MEMBER_GAP, _FRAME = 17.0, 7.0, 17.0, 5.0
_SWEEPS = 12


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> float:
        return self.top + self.height / 2


class Route(NamedTuple):
    """A path through `points`. It carries the influence of `source`, or of several if None."""

    source: str | None
    points: list[Point]
    arrow: bool = True


@dataclass
class Layout:
    boxes: dict[str, Box] = field(default_factory=dict)
    frames: dict[tuple[str, ...], Box] = field(default_factory=dict)  # around mutual blocks
    lines: list[Route] = field(default_factory=list)
    dots: list[tuple[str, Point]] = field(default_factory=list)

    @property
    def bounds(self) -> Box:
        boxes = [*self.boxes.values(), *self.frames.values()]
        corners = [p for b in boxes for p in ((b.left, b.top), (b.right, b.bottom))]
        xs, ys = zip(*corners, *(p for line in self.lines for p in line.points), strict=True)
        return Box(min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys))


class _Unit(NamedTuple):
    """A variable or a mutual block, with the parents that its members share."""

    members: tuple[str, ...]
    parents: tuple[str, ...]


class _Edge(NamedTuple):
    """From one member of the unit `source`, or from all of them, to the unit `target`."""

    source: int
    member: str | None
    target: int


def lay_out(graph: Graph, sizes: Sizes) -> Layout:
    """Layers if they are readable, and otherwise the staircase."""
    units = _units(graph)
    return _layered(units, sizes) or _staircase(units, sizes)


def _units(graph: Graph) -> list[_Unit]:
    """Parents first."""
    block_of = {name: block for block in graph.blocks for name in block}
    members = {name: block_of.get(name, (name,)) for name in graph.parents}
    units = {}
    for block in dict.fromkeys(members.values()):
        outside = (p for name in block for p in graph.parents[name] if p not in block)
        units[block[0]] = _Unit(block, tuple(dict.fromkeys(outside)))
    leaders = {name: [members[p][0] for p in unit.parents] for name, unit in units.items()}
    return [units[name] for name in ordered(leaders)]


def _staircase(units: list[_Unit], sizes: Sizes) -> Layout:
    layout, left, top = Layout(), 0.0, 0.0
    causes = {parent for unit in units for parent in unit.parents}
    trunks: dict[str, float] = {}
    for unit in units:
        pad, gap = (_FRAME, _MEMBER_GAP) if len(unit.members) > 1 else (0.0, 0.0)
        start, top = top, top + pad
        for name in unit.members:
            layout.boxes[name] = box = Box(left + pad, top, *sizes[name])
            trunks[name] = box.left + _STEP / 3
            left, top = left + _STEP * (name in causes), box.bottom + gap
        first = entry = layout.boxes[unit.members[0]]
        top += pad - gap
        if pad:
            width = max(layout.boxes[name].right for name in unit.members) - first.left
            entry = Box(first.left - pad, start, width + 2 * pad, top - start)
            layout.frames[unit.members] = entry
        top += _ROW_GAP
        if unit.parents:
            feeds = [(parent, (trunks[parent], first.middle)) for parent in unit.parents]
            layout.dots += feeds
            layout.lines.append(Route(None, [min(p for _, p in feeds), (entry.left, first.middle)]))
    for name, end in dict(layout.dots).items():
        layout.lines.append(Route(name, [(end[0], layout.boxes[name].bottom), end], arrow=False))
    return layout


def _layered(units: list[_Unit], sizes: Sizes) -> Layout | None:
    """Sugiyama's method. A long edge has a slot of its own in each layer that it passes."""
    if len(edges := _edges(units)) > _MOST_EDGES:
        return None
    depth = _depths(len(units), edges)
    extents = [_extent(unit, sizes) for unit in units]
    routes = []
    for edge in edges:
        passed = range(depth[edge.source] + 1, depth[edge.target])
        routes.append([edge.source, *range(len(depth), len(depth) + len(passed)), edge.target])
        depth += passed
        extents += [(0.0, 0.0)] * len(passed)
    links = [link for route in routes for link in pairwise(route)]
    layers, crossings = _untangled(depth, links)
    widths = np.array([max(extents[slot][0] for slot in layer) for layer in layers])
    rights = np.cumsum(widths + _LAYER_GAP)
    if crossings > _MOST_CROSSINGS or rights[-1] > _WIDEST:
        return None
    levels = _levels(layers, links, [height for _, height in extents])
    layout, slots, lanes = Layout(), [], []
    for layer, level, (width, height) in zip(depth, levels, extents, strict=True):
        lanes.append(lane := Box(rights[layer] - widths[layer], level, widths[layer], 0))
        slots.append(Box(lane.left + (lane.width - width) / 2, level - height / 2, width, height))
    for unit, slot in zip(units, slots, strict=False):
        _stack(layout, unit, slot, sizes)
    for edge, route in zip(edges, routes, strict=True):
        start = layout.boxes[edge.member] if edge.member else slots[edge.source]
        # Arrows into one box end side by side, in the order in which they arrive.
        rivals = [other for other in routes if other[-1] == edge.target]
        rivals.sort(key=lambda other: levels[other[-2]])
        place = next(i for i, other in enumerate(rivals) if other is route) - (len(rivals) - 1) / 2
        end = slots[edge.target]
        y = end.middle + place * min(6.0, (end.height - 3) / len(rivals))
        points = [(start.right, start.middle), (lanes[edge.source].right, start.middle)]
        points += [(x, lanes[s].top) for s in route[1:-1] for x in (lanes[s].left, lanes[s].right)]
        points += [(lanes[edge.target].left - 7, y), (end.left, y)]
        layout.lines.append(Route(edge.member or units[edge.source].members[0], points))
    return layout


def _edges(units: list[_Unit]) -> list[_Edge]:
    home = {name: index for index, unit in enumerate(units) for name in unit.members}
    edges = []
    for target, unit in enumerate(units):
        parents = set(unit.parents)
        for parent in unit.parents:
            whole = parents.issuperset(units[home[parent]].members)
            edges.append(_Edge(home[parent], None if whole else parent, target))
    return list(dict.fromkeys(edges))


def _depths(n: int, edges: list[_Edge]) -> list[int]:
    """The longest path to each unit. A root then moves up to its first child, to save crossings."""
    depth = [0] * n
    for edge in edges:
        depth[edge.target] = max(depth[edge.target], depth[edge.source] + 1)
    for root in {edge.source for edge in edges} - {edge.target for edge in edges}:
        depth[root] = min(depth[edge.target] for edge in edges if edge.source == root) - 1
    return depth


def _extent(unit: _Unit, sizes: Sizes) -> Point:
    widths, heights = zip(*(sizes[name] for name in unit.members), strict=True)
    pad = 2 * _FRAME * (len(widths) > 1)
    return max(widths) + pad, sum(heights) + _MEMBER_GAP * (len(heights) - 1) + pad


def _stack(layout: Layout, unit: _Unit, slot: Box, sizes: Sizes) -> None:
    pad = _FRAME * (len(unit.members) > 1)
    if pad:
        layout.frames[unit.members] = slot
    top = slot.top + pad
    for name in unit.members:
        layout.boxes[name] = box = Box(slot.left + pad, top, slot.width - 2 * pad, sizes[name][1])
        top = box.bottom + _MEMBER_GAP


def _untangled(depth: list[int], links: list[tuple[int, int]]) -> tuple[list[list[int]], int]:
    """Each layer's slots in the best order that barycentre sweeps find, and the crossings left."""
    layers = [[s for s, d in enumerate(depth) if d == layer] for layer in range(max(depth) + 1)]
    rank = {slot: index for layer in layers for index, slot in enumerate(layer)}
    rivals = [(p, q) for p, q in combinations(links, 2) if depth[p[0]] == depth[q[0]]]
    tried = []
    for sweep in range(_SWEEPS):
        pairs = [link[::-1] for link in links] if sweep % 2 else links
        for layer in layers[::-1] if sweep % 2 else layers:
            pull = {s: fmean([rank[a] for a, b in pairs if b == s] or [rank[s]]) for s in layer}
            # Ties go the other way every second round, which gets out of many a dead end.
            layer[:] = sorted(layer[::-1] if sweep % 4 > 1 else layer, key=pull.__getitem__)
            rank |= {slot: index for index, slot in enumerate(layer)}
        crossings = sum((rank[a] - rank[c]) * (rank[b] - rank[d]) < 0 for (a, b), (c, d) in rivals)
        tried.append(([list(layer) for layer in layers], crossings))
    return min(tried, key=lambda found: found[1])


def _levels(
    layers: list[list[int]], links: list[tuple[int, int]], heights: list[float]
) -> list[float]:
    """Each slot's y: as near its neighbours' mean as its layer's order and spacing allow."""
    levels = np.zeros(len(heights))
    near: list[list[int]] = [[] for _ in heights]
    for a, b in links:
        near[a].append(b)
        near[b].append(a)
    for layer in layers * 4 * _SWEEPS:
        gaps = [
            (heights[a] + heights[b]) / 2 + (_NODE_GAP if heights[a] * heights[b] else _LANE_GAP)
            for a, b in pairwise(layer)
        ]
        offsets = np.cumsum([0.0, *gaps])
        wanted = np.array([levels[near[slot] or [slot]].mean() for slot in layer])
        levels[layer] = isotonic_regression(wanted - offsets).x + offsets
    return [float(level) for level in levels]
