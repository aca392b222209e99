"""Where a causal graph's boxes and arrows go, in points, with y growing downwards.

Graphviz's `dot` draws a sparse graph in layers from left to right. Arrows that cross too often
cannot be followed, so a dense one is drawn as a staircase: a row per variable, a line running
down from each cause, and a dot where that line feeds a row.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import combinations
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path
from matplotlib.transforms import Bbox
from pygraphviz import AGraph

from auf_bench.arrays import Array
from auf_bench.problem.graph import Graph, ordered

Point = tuple[float, float]
Sizes = Mapping[str, Point]  # each variable's width and height
Block = tuple[str, ...]  # a mutual block, or a single variable

_MOST_EDGES, _MOST_CROSSINGS, _WIDEST = 36, 14, 800.0  # beyond these, layers are unreadable
_LAYER_GAP, _NODE_GAP = 40.0, 14.0
_STEP, _ROW_GAP, _MEMBER_GAP, _FRAME = 17.0, 7.0, 17.0, 5.0


class Route(NamedTuple):
    """A line that carries the influence of `source`, or of several if None."""

    source: str | None
    path: Path
    arrow: bool = True


@dataclass
class Layout:
    boxes: dict[str, Bbox] = field(default_factory=dict)
    frames: dict[Block, Bbox] = field(default_factory=dict)  # around mutual blocks
    lines: list[Route] = field(default_factory=list)
    dots: list[tuple[str, Point]] = field(default_factory=list)

    @property
    def bounds(self) -> Bbox:
        lines = (line.path.get_extents() for line in self.lines)
        return Bbox.union([*self.boxes.values(), *self.frames.values(), *lines])


def lay_out(graph: Graph, sizes: Sizes) -> Layout:
    """Layers if they are readable, and otherwise the staircase."""
    block_of: dict[str, Block] = {name: (name,) for name in graph.parents}
    block_of |= {name: block for block in graph.blocks for name in block}
    parents = {
        block: [*dict.fromkeys(p for name in block for p in graph.parents[name] if p not in block)]
        for block in block_of.values()
    }
    order = ordered({block[0]: [block_of[p][0] for p in parents[block]] for block in parents})
    parents = {block_of[name]: parents[block_of[name]] for name in order}
    # An arrow starts at a block's frame if it stands for every member.
    edges = dict.fromkeys(
        (block_of[p] if set(names).issuperset(block_of[p]) else (p,), block)
        for block, names in parents.items()
        for p in names
    )
    layers = _layered(graph, list(edges), sizes) if len(edges) <= _MOST_EDGES else None
    return layers or _staircase(parents, sizes)


def _layered(graph: Graph, edges: list[tuple[Block, Block]], sizes: Sizes) -> Layout | None:
    """Graphviz sees only numbers, so no name needs escaping. It takes sizes in inches."""
    node = {name: index for index, name in enumerate(graph.parents)}
    dot = AGraph(directed=True, strict=False, rankdir="LR", compound=True, newrank=True)
    dot.graph_attr.update(ranksep=_LAYER_GAP / 72, nodesep=_NODE_GAP / 72)
    dot.node_attr.update(shape="box", label="", fixedsize=True)
    dot.edge_attr.update(arrowhead="none")
    for name, (width, height) in sizes.items():
        dot.add_node(node[name], width=width / 72, height=height / 72)
    cluster = {block: f"cluster{index}" for index, block in enumerate(graph.blocks)}
    for block in graph.blocks:
        members = [node[name] for name in block]
        dot.add_subgraph(members, cluster[block], rank="same", margin=_FRAME)
    for key, (start, end) in enumerate(edges):
        frames = {"ltail": cluster.get(start, ""), "lhead": cluster.get(end, "")}
        dot.add_edge(node[start[0]], node[end[0]], f"edge{key}", **frames)
    dot.layout("dot")
    layout = Layout()
    for name, size in sizes.items():
        centre = _points(dot.get_node(node[name]).attr["pos"])
        layout.boxes[name] = Bbox(centre + np.outer([-0.5, 0.5], size))
    for block, name in cluster.items():
        layout.frames[block] = Bbox(_points(dot.get_subgraph(name).graph_attr["bb"]))
    for key, (start, end) in enumerate(edges):
        spline = _points(dot.get_edge(node[start[0]], node[end[0]], f"edge{key}").attr["pos"])
        path = Path(spline, [Path.MOVETO] + [Path.CURVE4] * (len(spline) - 1))
        layout.lines.append(Route(start[0], path))
    pairs = combinations((line.path for line in layout.lines), 2)
    crossings = sum(first.intersects_path(second, filled=False) for first, second in pairs)
    return layout if crossings <= _MOST_CROSSINGS and layout.bounds.width <= _WIDEST else None


def _points(text: str) -> Array:
    return np.array(text.replace(",", " ").split(), dtype=float).reshape(-1, 2)


def _staircase(parents: Mapping[Block, list[str]], sizes: Sizes) -> Layout:
    layout, left, top = Layout(), 0.0, 0.0
    causes = {name for names in parents.values() for name in names}
    for block, names in parents.items():
        pad = _FRAME * (len(block) > 1)
        top += pad
        for name in block:
            layout.boxes[name] = box = Bbox.from_bounds(left + pad, top, *sizes[name])
            left, top = left + _STEP * (name in causes), box.y1 + _MEMBER_GAP
        entry = Bbox.union([layout.boxes[name] for name in block]).padded(pad)
        if pad:
            layout.frames[block] = entry
        top, level = entry.y1 + _ROW_GAP, float(layout.boxes[block[0]].intervaly.mean())
        if feeds := {name: (layout.boxes[name].x0 + _STEP / 3, level) for name in names}:
            layout.dots += feeds.items()
            layout.lines.append(Route(None, Path([min(feeds.values()), (entry.x0, level)])))
    for name, end in dict(layout.dots).items():
        layout.lines.append(Route(name, Path([(end[0], layout.boxes[name].y1), end]), arrow=False))
    return layout
