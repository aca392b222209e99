from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.patches import FancyBboxPatch

from auf_bench.benchmarks.loading import load_task
from auf_bench.display.graph_figure import draw_graph, roles
from auf_bench.display.graph_layout import lay_out
from auf_bench.experiments.studies.base import build_study
from auf_bench.problem.graph import Graph
from auf_bench.specs.builtin import built_in


@st.composite
def graphs(draw):
    """Variables in order, some neighbours joined as blocks, and edges from sparse to complete."""
    sizes = draw(st.lists(st.sampled_from([1, 1, 1, 2, 3]), min_size=2, max_size=12))
    density, random = draw(st.sampled_from([0.15, 0.4, 1])), draw(st.randoms(use_true_random=True))
    parents, blocks = {}, []
    for index, size in enumerate(sizes):
        earlier = list(parents)
        blocks.append(block := tuple(f"v{index}.{member}" for member in range(size)))
        for name in block:
            parents[name] = tuple(p for p in earlier if random.random() < density)
    extents = {n: (random.choice([28, 70, 130]), random.choice([19, 41])) for n in parents}
    shuffled = dict(random.sample(list(parents.items()), len(parents)))
    return Graph(shuffled, tuple(block for block in blocks if len(block) > 1)), extents


def touching(layout, point):
    """The variables whose box, or whose block's frame, has this point on its border."""
    shapes = {(name,): box for name, box in layout.boxes.items()} | layout.frames
    (names,) = (
        names
        for names, box in shapes.items()
        if box.padded(1.5).contains(*point) and not box.padded(-1.5).contains(*point)
    )
    return names


def edges_as_read(layout):
    """Follow the drawing by its geometry alone, as a reader does."""
    edges = set()
    trunks = {path.vertices[0, 0]: path.vertices for _, path, arrow in layout.lines if not arrow}
    for start, *_, end in (line.path.vertices for line in layout.lines if line.arrow):
        causes = [] if layout.dots else touching(layout, start)
        for x, y in (dot for _, dot in layout.dots if dot[1] == start[1] and dot[0] >= start[0]):
            top, bottom = trunks[x]
            assert top[1] < y <= bottom[1]
            causes += touching(layout, top)
        edges |= {(cause, child) for cause in causes for child in touching(layout, end)}
    return edges


@settings(derandomize=True, deadline=None, max_examples=60)
@given(graphs())
def test_the_drawing_shows_exactly_the_graph_and_nothing_overlaps(drawn):
    graph, sizes = drawn
    layout = lay_out(graph, sizes)
    block_of = {name: block for block in graph.blocks for name in block}
    assert edges_as_read(layout) == {
        (parent, member)
        for child, parents in graph.parents.items()
        for parent in parents
        for member in block_of.get(child, [child])
    }
    assert set(layout.frames) == set(graph.blocks)
    for a, b in combinations(layout.boxes.values(), 2):
        assert not a.overlaps(b)
    for line, box in product(layout.lines, layout.boxes.values()):
        assert not line.path.intersects_bbox(box.padded(-1.5), filled=False)
    for block, frame in layout.frames.items():
        assert {name for name, box in layout.boxes.items() if frame.overlaps(box)} == set(block)


@pytest.mark.parametrize(("name", "is_dense"), [("bermuda", False), ("nhanes", True)])
def test_only_a_dense_graph_becomes_a_staircase(name, is_dense):
    graph = load_task(name).graph
    assert bool(lay_out(graph, dict.fromkeys(graph.parents, (40, 19))).dots) == is_dense


def test_a_confounder_has_to_reach_an_outcome_by_a_path_of_its_own():
    assert roles(load_task("lin-syn1"))["U2"] == "other"
    assert roles(load_task("non-syn2")) == {
        **{"X1": "context", "X2": "context", "A1": "action", "A2": "action"},
        **{"U1": "confounder", "U2": "other", "Y1": "outcome"},
    }


def test_names_stay_text_and_inside_their_boxes(tmp_path):
    long = "WWW household income of the applicant before taxes"
    (tmp_path / "task.yaml").write_text(
        f"context: ['$x^{{$', {long}]\nactions: {{_a: {{min: 0, max: 1}}}}\n"
        "goal: [y > 0]\nconfounders: [größe]\n",
        encoding="utf-8",
    )
    figure = draw_graph(load_task(tmp_path / "task.yaml"))
    figure.draw_without_rendering()
    texts = figure.axes[0].texts
    boxes = [box for box in figure.findobj(FancyBboxPatch) if box.axes and box.get_fill()]
    shown = {text.get_text().replace("\n", " ").strip("\u200b") for text in texts}
    assert shown == {"$x^{$", long, "_a", "größe", "y"}
    for text, box in zip(texts, boxes, strict=True):
        for corner in text.get_window_extent().corners():
            assert box.get_window_extent().contains(*corner)


def test_the_study_draws_every_built_in_benchmark_by_default():
    parts = build_study("graphs", {}).parts()
    assert [part["benchmark"] for part in parts] == list(built_in("benchmark"))


def test_the_study_draws_and_counts_each_graph(conduct):
    _, summary, figures = conduct("graphs", benchmarks=["bank", "nhanes"])
    assert summary.iloc[0].to_dict() == {
        **{"benchmark": "bank", "variables": 6, "edges": 8, "actions": "A2"},
        **{"adjusted for": "U1", "hidden": "", "goal": "Y1 >= 0.6; Y2 >= 0.3"},
    }
    assert figures == [f"graph-{n}.{kind}" for n in ("bank", "nhanes") for kind in ("pdf", "png")]
