from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from auf_bench.methods.baselines.linear_policy import Programme
from auf_bench.methods.baselines.qwz23 import search as qwz23_search
from auf_bench.methods.baselines.qwz23.method import success_interval
from auf_bench.methods.baselines.qwz23.search import integer_programme, most_scenarios
from auf_bench.methods.baselines.qwz23.sweep import sweep

SEEDS = st.integers(0, 10**6)


def random_problem(seed, k, q, n):
    """Gains and each scenario's room, for an oblique polytope or a box with some sides open."""
    rng = np.random.default_rng(seed)
    matrix = np.vstack([np.eye(q), -np.eye(q)])[: rng.integers(q, 2 * q + 1)]
    if rng.random() < 0.5:
        matrix = rng.normal(size=(len(matrix) + 1, q))
    return matrix @ rng.normal(size=(q, k)), 0.7 - matrix @ rng.normal(size=(q, n))


def count(gains, room, points):
    return ((np.atleast_2d(points) @ gains.T)[:, :, None] <= room + 1e-9).all(axis=1).sum(axis=1)


def search(gains, room, node_limit=10_000):
    box = -np.ones((1, gains.shape[1])), np.ones((1, gains.shape[1]))
    choice = most_scenarios(gains, -room, np.zeros((1, len(gains))), box, node_limit)
    assert np.abs(choice.points).max() <= 1 + 1e-12
    assert count(gains, room, choice.points) == choice.merit[0]
    return choice.merit.item(), choice.notes[0]


def programme(gains, room):
    ones = np.ones(gains.shape[1])
    problem = Programme(gains, np.zeros(len(gains)), -ones, ones, 0 * ones, ones)
    point, is_proven = integer_programme(problem, room, 1, 100_000)
    assert is_proven
    return 0 if point is None else count(gains, room, point).item()


def test_many_scenarios_approach_the_gaussian_optimum(exact, fit):
    policy = fit("qwz23", *exact(2, 0.25, "0.5 <= y1 <= 2"), scenarios=200_000)
    decisions = policy.decide(pd.DataFrame(index=[0]))
    assert decisions.actions.a1[0] == pytest.approx(0.625, abs=0.02)
    assert decisions.estimate[0] == pytest.approx(0.8664, abs=0.003)
    assert decisions.notes == ["ok"]
    ends = policy.estimate(pd.DataFrame(index=[0, 1]), pd.DataFrame({"a1": [0.386, 0.864]}))
    assert ends == pytest.approx([0.7, 0.7], abs=0.004)


def test_the_sweep_takes_the_middle_of_the_widest_best_stretch():
    def best(*intervals):
        low, high = np.array(intervals, dtype=float).T
        span = np.array([0.0]), np.array([10.0])
        return [x.item() for x in sweep(np.array([1.0, -1]), np.array([[high, -low]]), span)]

    assert best((0, 2), (1, 3), (5, 20), (6, 30), (4, 3.5)) == [8, 2]
    assert best((0, 2), (2, 3)) == [2, 2]


@settings(derandomize=True, deadline=None, max_examples=20)
@given(SEEDS, st.sampled_from([(1, 1), (1, 2), (3, 1)]))
def test_the_sweep_equals_the_programme_and_beats_a_grid(seed, shape):
    gains, room = random_problem(seed, *shape, 30)
    grid = np.linspace(-1, 1, 201)[:, None] * np.sign(gains[0])
    assert search(gains, room)[0] == programme(gains, room) >= count(gains, room, grid).max()


@settings(derandomize=True, deadline=None, max_examples=30)
@given(SEEDS, st.sampled_from([(2, 2), (5, 2), (2, 3), (3, 3)]))
def test_the_shortcuts_equal_the_programme(seed, shape):
    gains, room = random_problem(seed, *shape, 25)
    assert search(gains, room)[0] == programme(gains, room)


@pytest.mark.parametrize("seed", range(4))
def test_the_plane_search_beats_a_grid_on_many_scenarios(seed):
    gains, room = random_problem(seed, 2, 2, 500)
    grid = np.mgrid[-1:1:81j, -1:1:81j].reshape(2, -1).T
    assert search(gains, room)[0] >= count(gains, room, grid).max()


@settings(derandomize=True, deadline=None, max_examples=10)
@given(SEEDS, st.sampled_from([2, 3]))
def test_the_optimum_is_the_largest_feasible_subset(seed, k):
    gains, room = random_problem(seed, k, k, 7)
    subsets = (s for size in range(7, 0, -1) for s in combinations(range(7), size))
    feasible = (
        len(subset)
        for subset in subsets
        if linprog(np.zeros(k), gains, room[:, subset].min(axis=1), bounds=(-1, 1)).success
    )
    assert search(gains, room)[0] == programme(gains, room) == next(feasible, 0)


def boxed(seed, n):
    rng, matrix = np.random.default_rng(seed), np.vstack([np.eye(3), -np.eye(3)])
    return matrix @ rng.normal(size=(3, 3)), 1 - matrix @ rng.normal(size=(3, n))


@pytest.mark.parametrize("node_limit", [0, 1])
def test_the_node_limit_keeps_the_best_so_far(node_limit):
    gains, room = boxed(0, 150)
    found, note = search(gains, room, node_limit)
    assert note == "search_limit"
    assert found > count(gains, room, np.zeros(3))


def test_the_solver_prints_nothing(capfd):
    gains, room = boxed(46, 30)  # HiGHS 1.12 prints a debugging line on this one
    problem = Programme.around(np.zeros(3), gains, np.ones(6), (-np.ones(3), np.ones(3)))
    integer_programme(problem, room, 1, 1000)
    print("ours")
    assert capfd.readouterr().out == "ours\n"


def test_notes(exact, decide):
    assert decide("qwz23", exact(2, 1, "0.5 <= y1 <= 2"))[2] == "relaxed"
    assert decide("qwz23", exact(2, 1, "0.5 <= y1 <= 2"), tau=0.4)[2] == "ok"
    a, chance, note = decide("qwz23", exact(2, 1, "y1 >= 100", bounds=(1, 3)))
    assert (a, chance, note) == ([1], 0, "infeasible")


def test_contexts_with_no_effect_are_solved_once(world, fit, monkeypatch):
    benchmark = world(
        "variables:\n  x: normal(0, 1)\n  a: x + normal(0, 1)\n  y: a + normal(0, 1)\n"
        "context: [x]\nactions: {a: {min: -1, max: 1}}\ngoal: [0 <= y <= 1]"
    )
    rows, lines = benchmark.sample(50, np.random.default_rng(0)), []
    monkeypatch.setattr(qwz23_search, "sweep", lambda *a: lines.append(len(a[1])) or sweep(*a))
    assert fit("qwz23", benchmark.task, rows).decide(rows[["x"]]).actions.a.nunique() == 1
    assert lines == [1]


@pytest.mark.parametrize("chance", [0.01, 0.5, 0.97])
def test_the_interval_covers(chance):
    shares = np.random.default_rng(0).binomial(200, chance, 1000) / 200
    low, high = success_interval(shares, 200, 0.1)
    assert ((low <= chance) & (chance <= high)).mean() >= 0.9
    assert (high - low).max() <= 2 * np.sqrt(np.log(20) / 400) + 1e-12


def test_the_interval_at_the_extremes(exact, fit):
    end = (0.05 / 2000) ** (1 / 1000)
    low, high = success_interval(np.array([0.0, 1.0]), 1000, 0.05)
    assert (*low, *high) == pytest.approx((0, end, 1 - end, 1))
    decisions = fit("qwz23", *exact(2, 1, "0 <= y1 <= 1"), interval=True).decide(
        pd.DataFrame(index=[0])
    )
    assert decisions.low < decisions.estimate < decisions.high
