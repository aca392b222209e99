"""The one pipeline from a scorer to a table of actions."""

import numpy as np
import pandas as pd
import pytest

from auf_bench import load_task
from auf_bench.decide.search import Optimum, SimulatedScorer, search
from auf_bench.decide.selection import select
from auf_bench.numerics.evolution import Effort
from auf_bench.problem.feasible import FeasibleSet
from auf_bench.problem.objective import Means

CONTEXTS = pd.DataFrame({"x": [0.2, 0.7, 3.0]})


@pytest.fixture
def task(tmp_path):
    (path := tmp_path / "task.yaml").write_text(
        "context: [x]\nactions: {a: {min: 0, max: 1}, b: {values: [1, 2, 3]}}\n"
        "goal: y >= 0\nconfounders: []"
    )
    return load_task(path)


class Parabola(SimulatedScorer):
    """-(a - x)² - |b - 2|."""

    draws = (1, 1, 1, 1)

    def effort(self, k):
        return Effort(24, 2, 6, 6), np.random.default_rng(0)

    def means(self, option, draws, rows, free):
        gaps = free["a"] - CONTEXTS["x"].to_numpy()[rows, None]
        return Means(-(gaps**2) - abs(option.fixed["b"] - 2))


class Listed:
    def __init__(self, *merits):
        self.merits = merits

    def best(self, domain):
        return Optimum(domain.low, np.tile(self.merits[int(domain.option.fixed["b"]) - 1], (3, 1)))


def test_search_keeps_the_runners_up(task):
    candidates = search(Parabola(), FeasibleSet(task, CONTEXTS, task.options))
    merits = [optimum.merit[:, 0] for optimum in candidates.found]
    np.testing.assert_allclose(merits, [[-1, -1, -5], [0, 0, -4], [-1, -1, -5]], atol=1e-3)
    np.testing.assert_allclose(select(candidates).actions, [[0.2, 2], [0.7, 2], [1, 2]], atol=0.02)


def test_ranges_narrow_boxes_and_close_options(task):
    feasible = FeasibleSet(task, CONTEXTS, task.options, {"a": (0.5, 9), "b": (2.5, 9)})
    actions = select(search(Parabola(), feasible)).actions
    np.testing.assert_allclose(actions, [[0.5, 3], [0.7, 3], [1, 3]], atol=0.02)


@pytest.mark.parametrize(
    ("merits", "b"), [(([1, 0], [1, 0], [0, 9]), 1), (([1, 0], [1 + 1e-12, -1], [1, 1]), 3)]
)
def test_ties_go_to_a_later_criterion_and_then_to_the_first_listed(task, merits, b):
    candidates = search(Listed(*merits), FeasibleSet(task, CONTEXTS, task.options))
    assert select(candidates).actions["b"].tolist() == [b] * 3


def test_staying_put_wins_a_tie(task):
    candidates = search(Listed([0.0], [1.0], [0.5]), FeasibleSet(task, CONTEXTS, task.options))
    actions, merit, _ = select(candidates, stay=np.array([0.9, 1, 1.1]))
    assert actions["b"].notna().tolist() == [True, False, False]
    assert merit.tolist() == [1, 1, 1.1]
