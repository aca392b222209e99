import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import multivariate_normal, norm

from auf_bench.methods.baselines.care import most_probable
from auf_bench.methods.baselines.linear_policy import Margins

QUADRANT = {"goal": "y1 >= 0.6, y2 >= 0.3", "bounds": (0, 1), "offset": [0.85, 0.25]}
EFFECT, NOISE = np.array([[-0.33], [0.8]]), np.array([[0.012, 0.011], [0.011, 0.015]])


def test_one_outcome_is_aimed_at_the_midpoint(exact, decide):
    a, chance, note = decide("care", exact(2, 0.25**2, "0.5 <= y1 <= 2"))
    assert (a, chance, note) == (pytest.approx([0.625]), pytest.approx(0.9973, abs=1e-4), "ok")


def test_each_action_closes_what_the_earlier_ones_left(exact, decide):
    a, _, _ = decide("care", exact([2, 0.5], 0.1, "2 <= y1 <= 2.5", bounds=(-1, 1)))
    assert a == pytest.approx([1, 0.5])


def test_a_half_line_takes_every_action_to_its_bound(exact, decide):
    assert decide("care", exact([2, -0.5], 0.1, "y1 >= 1"))[0] == pytest.approx([3, -3])


def test_two_outcomes(two_outcomes, decide):
    a, chance, _ = decide("care", two_outcomes)
    assert a == pytest.approx([2.105, 3], abs=1e-3)
    assert chance == pytest.approx(0.9532, abs=1e-4)


def test_correlated_outcomes_use_the_inner_rectangle(exact, decide):
    a, chance, _ = decide("care", exact(EFFECT, NOISE, **QUADRANT))
    assert a == pytest.approx([0.284], abs=1e-3)
    assert chance == pytest.approx(0.891, abs=3e-3)
    values, vectors = np.linalg.eigh(NOISE)
    margins = Margins.of(-np.eye(2), EFFECT, vectors * np.sqrt(values))
    slack = np.array([[0.25, -0.05]]) / margins.spread
    bound = most_probable(margins, slack, (np.zeros((1, 1)), np.ones((1, 1)))).merit
    assert np.exp(bound.item()) == pytest.approx(0.771, abs=1e-3)


def test_independent_outcomes_make_the_bound_exact(exact, decide):
    a, chance, _ = decide("care", exact(EFFECT, NOISE * np.eye(2), **QUADRANT))
    assert a == pytest.approx([0.331], abs=1e-3)
    assert chance == pytest.approx(0.8648, abs=1e-4)


@pytest.mark.parametrize("shared", [0, 0.005])
def test_a_goal_far_out_of_reach_is_still_approached(exact, decide, shared):
    problem = exact(np.eye(2), [[0.01, shared], [shared, 0.02]], "20 <= y1 <= 21, y2 <= -20")
    assert decide("care", problem)[0] == pytest.approx([3, -3])


def test_the_most_probable_set_wins_and_ties_go_to_the_first(exact, decide):
    a, _, _ = decide("care", exact([0.1, 1, 1], 0.1, "1 <= y1 <= 2", alter="one"))
    assert a == pytest.approx([np.nan, 1.5, np.nan], nan_ok=True)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10**6))
@example(48956)  # a single run of L-BFGS-B stops short on this one
def test_no_grid_point_is_more_probable_in_a_rectangle(seed):
    rng = np.random.default_rng(seed)
    effect, spread, mean = rng.normal(size=(2, 2)), rng.uniform(0.3, 1, 2), rng.normal(size=2)
    matrix = np.vstack([np.eye(2), -np.eye(2)])
    margins = Margins.of(matrix, effect, np.diag(spread))
    slack = (1 - matrix @ mean) / margins.spread
    choice = most_probable(margins, slack[None], (-np.ones((1, 2)), np.ones((1, 2))))
    grid = np.mgrid[-1:1:41j, -1:1:41j].reshape(2, -1).T
    y = mean + np.vstack([choice.points, grid]) @ effect.T
    chances = (norm.cdf(1, y, spread) - norm.cdf(-1, y, spread)).prod(axis=1)
    assert np.exp(choice.merit.item()) == pytest.approx(chances[0])
    assert chances[0] >= chances.max() - 1e-9


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.integers(0, 10**6))
def test_the_inner_rectangle_is_a_lower_bound(seed):
    rng = np.random.default_rng(seed)
    matrix, effect, root = rng.normal(size=(3, 2, 2))
    margins = Margins.of(matrix, effect, root)
    slack = rng.normal(size=(1, 2))
    choice = most_probable(margins, slack, (-np.ones((1, 2)), np.ones((1, 2))))
    left = slack[0] * margins.spread - matrix @ effect @ choice.points[0]
    truth = multivariate_normal(cov=matrix @ root @ root.T @ matrix.T, seed=0).cdf(left)
    assert np.exp(choice.merit.item()) <= truth + 1e-4
