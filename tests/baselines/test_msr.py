import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.stats import multivariate_normal, norm

from auf_bench import load_task
from auf_bench.methods.baselines.linear_policy import Margins
from auf_bench.methods.baselines.msr.chance import Polytope
from auf_bench.methods.baselines.msr.method import Msr
from auf_bench.numerics.sobol import even_uniforms

NOTHING = pd.DataFrame(index=[0])
CHECK = """
graph: {E: [Q, P], Y: [P, D]}
actions: {D: {min: -3, max: 3}}
stages: [{see: [%s], alter: [[D]]}]
goal: [-1 <= Y <= 1]
"""
# b undoes what m shows, but only by 1 each way. Left alone, b overreacts to m.
TWO_MOVES = """
graph: {m: [a, u], b: [m], y: [m, b, x]}
actions: {a: {min: -4, max: 4}, b: {min: -1, max: 1}}
stages: [{see: [x], alter: [[a]]}, {see: [m], alter: [[b]]}]
goal: [1.7 <= y <= 2.3]
"""


def white(k, n=400):
    """Columns whose sample moments are exactly those of independent standard normals."""
    draws = np.random.default_rng(0).normal(size=(n, k))
    return np.linalg.qr(draws - draws.mean(axis=0))[0].T * np.sqrt(n)


@pytest.fixture
def msr(write):
    def msr(text, rows, **params):
        rng = np.random.default_rng(0)
        return Msr(**params).fit(load_task(write(text)), pd.DataFrame(rows), rng)

    return msr


@pytest.fixture
def two_moves():
    x, a, u, b, e = white(5)
    m = a + 0.6 * u
    b = 2 * m + b
    return {"x": x, "a": a, "u": u, "m": m, "b": b, "y": m + b + x + 0.2 * e}


@pytest.mark.parametrize(("see", "action", "chance"), [("Q, E", 1, 0.7518), ("Q", 0, 0.6289)])
def test_the_published_check(msr, see, action, chance):
    q, p, e, d, noise = white(5)
    rows = {"Q": q, "P": p, "E": q + p + e, "D": d, "Y": p + d + 0.5 * noise}
    text = CHECK % see
    found = msr(text, rows).decide_stage(1, pd.DataFrame({"Q": [1.0], "E": [-1.0]}), NOTHING)
    assert found.actions["D"][0] == pytest.approx(action, abs=1e-9)
    assert found.estimate[0] == pytest.approx(chance, abs=1e-4)


def test_a_later_reading_is_evidence_about_its_unseen_parent_given_what_was_done(msr):
    a, p, e, d, noise = white(5)
    rows = {"A": a, "P": p, "E": a + p + e, "D": d, "Y": p + d + 0.5 * noise}
    text = """
    graph: {E: [A, P], Y: [P, D]}
    actions: {A: {min: -3, max: 3}, D: {min: -3, max: 3}}
    stages: [{see: [], alter: [[A]]}, {see: [E], alter: [[D]]}]
    goal: [-1 <= Y <= 1]
    """
    seen, done = pd.DataFrame({"E": [-1.0] * 3}), pd.DataFrame({"A": [1, np.nan, 1]})
    found = msr(text, rows).decide_stage(2, seen, done)
    assert found.actions["D"].to_numpy() == pytest.approx([1, 1 / 3, 1])
    unset = 2 * norm.cdf(1 / np.sqrt(2 / 3 + 0.25)) - 1
    assert found.estimate == pytest.approx([0.7518, unset, 0.7518], abs=1e-4)


def test_looking_ahead_finds_the_first_move_that_a_fine_grid_does(msr, two_moves):
    seen = pd.DataFrame({"x": [-1.0, 0.5]})
    grid, u = np.linspace(-4, 4, 401)[:, None], norm.ppf((np.arange(2000) + 0.5) / 2000)
    ahead = msr(TWO_MOVES, two_moves, lookahead=True).decide_stage(1, seen, seen[[]])
    for x, a, estimate in zip(seen["x"], ahead.actions["a"], ahead.estimate, strict=True):
        m = grid + 0.6 * u
        miss = np.maximum(np.abs(m + x - 2) - 1, 0)
        chances = [
            norm.cdf((0.3 - gap) / sd) - norm.cdf((-0.3 - gap) / sd)
            for gap, sd in ((miss, 0.2), (3 * m + x - 2, np.hypot(1, 0.2)))
        ]
        values = np.maximum(*chances).mean(axis=1)
        assert np.interp(a, grid[:, 0], values) > values.max() - 0.002
        assert estimate == pytest.approx(values.max(), abs=0.005)
    greedy = msr(TWO_MOVES, two_moves).decide_stage(1, seen, seen[[]])
    assert greedy.actions["a"].to_numpy() == pytest.approx((2 - seen["x"]) / 3)


def test_a_later_bound_and_baseline_are_taken_at_the_forecast_of_what_they_name(msr, two_moves):
    text = TWO_MOVES.replace("b: {min: -1, max: 1}", "b: {min: m - 9, max: m + 9, baseline: m + 1}")
    seen = pd.DataFrame({"x": [0.0]})
    found = msr(text, two_moves).decide_stage(1, seen, NOTHING)
    assert found.actions["a"][0] == pytest.approx(1)  # b is forecast at 1, so m has to be 1
    ahead = msr(text, two_moves, lookahead=True).decide_stage(1, seen, NOTHING)
    assert ahead.estimate[0] == pytest.approx(2 * norm.cdf(1.5) - 1)


def box_of(covariance, effect):
    q = len(covariance)
    margins = Margins.of(np.vstack([np.eye(q), -np.eye(q)]), effect, np.linalg.cholesky(covariance))
    return Polytope(margins, even_uniforms(16, q, np.random.default_rng(0)))


@pytest.mark.parametrize("q", [2, 3, 4])
def test_the_chance_of_a_correlated_box_is_scipys(q):
    rng = np.random.default_rng(q)
    root = rng.normal(size=(q, q + 2))
    low = rng.normal(-1, 1, size=(6, q))
    high, goal = low + rng.uniform(0.1, 6, (6, q)), box_of(root @ root.T, np.eye(q))
    truth = multivariate_normal(cov=root @ root.T, seed=0, abseps=1e-4)
    wanted = [truth.cdf(up, lower_limit=down) for up, down in zip(high, low, strict=True)]
    found = goal.chance(np.hstack([high, -low]) / goal.margins.spread)
    assert found == pytest.approx(wanted, abs=0.01)


def test_the_best_point_for_several_outcomes_is_a_general_optimisers():
    rng = np.random.default_rng(0)
    goal = box_of(np.array([[1, 0.7, 0], [0.7, 1, 0.2], [0, 0.2, 0.5]]), rng.normal(size=(3, 2)))
    slack, box = rng.uniform(0, 2.5, (8, 6)), (np.full((8, 2), -1.0), np.full((8, 2), 0.3))
    found = goal.chance(goal.margins.remaining(slack, goal.best(slack, box)))
    for row, chance in zip(slack, found, strict=True):

        def loss(point, row=row):
            return -goal.chance(goal.margins.remaining(row[None], point[None]))[0]

        best = minimize(loss, [0, 0], method="Nelder-Mead", bounds=[(-1, 0.3)] * 2)
        assert chance > -best.fun - 1e-5
