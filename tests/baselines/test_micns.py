import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auf_bench.errors import InputError
from auf_bench.methods.baselines.linear_policy import Margins
from auf_bench.methods.baselines.micns import Cost, cheapest

GOAL = "0.5 <= y1 <= 2"


def test_radius(exact, two_outcomes, fit):
    assert fit("micns", *exact(2, 1, GOAL)).radius == pytest.approx(1.0364, abs=1e-4)
    assert fit("micns", *two_outcomes).radius == pytest.approx(1.5518, abs=1e-4)


def test_one_outcome_stops_at_the_guarantee(exact, decide):
    a, chance, note = decide("micns", exact(2, 0.25**2, GOAL))
    assert (a[0], chance) == pytest.approx((0.3796, 0.850), abs=1e-4)
    assert note == "ok"


def test_too_much_noise_relaxes_the_guarantee(exact, decide):
    assert decide("micns", exact(2, 0.7235**2, GOAL))[2] == "ok"
    a, _, note = decide("micns", exact(2, 0.7237**2, GOAL))
    assert (a, note) == (pytest.approx([0.625]), "relaxed")


def test_two_outcomes(two_outcomes, decide):
    a, chance, _ = decide("micns", two_outcomes)
    assert (*a, chance) == pytest.approx((1.636, 2.363, 0.883), abs=1e-3)


def test_a_relaxed_answer_is_still_the_cheapest(exact, decide):
    a, _, note = decide("micns", exact([1, 1], 4, "1 <= y1 <= 3"), weights={"a2": 3})
    assert (a, note) == (pytest.approx([1.5, 0.5]), "relaxed")


def test_a_feasible_reference_is_returned_unchanged(exact, decide):
    assert decide("micns", exact(2, 0.25**2, GOAL), reference={"a1": 0.7})[0] == [0.7]


def test_sets_are_ranked_by_their_whole_cost(exact, decide):
    problem = exact([1, 1], 0.01, "y1 >= 1", bounds=(-9, 9), alter="one")
    assert np.isnan(decide("micns", problem)[0]).tolist() == [False, True]
    # Without the term w r², the first would seem by far the cheaper.
    far = decide("micns", problem, reference={"a1": 11.0, "a2": 2.9})
    assert far[0] == pytest.approx([np.nan, 2.9], nan_ok=True)


def test_without_a_feasible_set_the_widest_ellipsoid_wins(exact, decide):
    a, _, note = decide("micns", exact([0.1, 1], 1, "2 <= y1 <= 3", alter="one"))
    assert (a, note) == (pytest.approx([np.nan, 2.5], nan_ok=True), "relaxed")


def test_a_price_for_no_action_is_refused(exact, fit):
    with pytest.raises(
        InputError, match=r"unknown numeric action 'A1'\. Did you mean 'a1'"
    ) as error:
        fit("micns", *exact(2, 1, GOAL), weights={"A1": 2})
    assert error.value.at == ("weights", "A1")


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6))
def test_the_guarantee_holds_and_no_feasible_grid_point_is_cheaper(seed):
    rng, radius = np.random.default_rng(seed), 1.5518
    matrix, effect, root = rng.normal(size=(3, 2)), rng.normal(size=(2, 2)), rng.normal(size=(2, 2))
    margins = Margins.of(matrix, effect, 0.2 * root)
    bounds = matrix @ effect @ rng.uniform(-1, 1, 2) + (radius + rng.random(3)) * margins.spread
    cost = Cost(rng.uniform(0.1, 10, 2), rng.normal(size=2))
    box = -np.ones((1, 2)), np.ones((1, 2))
    (a,), _, (note,) = cheapest(margins, (bounds / margins.spread)[None], box, cost, radius)
    y = effect @ a + rng.normal(size=(5000, 2)) @ (0.2 * root).T
    assert note == "ok"
    assert (y @ matrix.T <= bounds).all(axis=1).mean() >= 0.7
    grid = np.mgrid[-1:1:101j, -1:1:101j].reshape(2, -1).T
    feasible = (grid @ effect.T @ matrix.T + radius * margins.spread <= bounds).all(axis=1)
    assert cost(a) <= cost(grid[feasible]).min(initial=np.inf) + 1e-7
