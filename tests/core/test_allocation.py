"""The multiple-choice knapsack, against enumeration and a linear programme."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import linprog

from auf_bench.decide.allocation import Frontier


def menus(rng, rows, offers):
    values, costs = rng.normal(1, 1, (rows, offers)), rng.lognormal(0, 1, (rows, offers)).round(1)
    values[:, 1:][rng.random((rows, offers - 1)) < 0.2] = -np.inf
    return values, costs


@pytest.mark.parametrize("seed", range(25))
def test_a_few_rows_get_the_best_of_all_combinations(seed):
    rng = np.random.default_rng(seed)
    values, costs = menus(rng, rows := int(rng.integers(1, 6)), 4)
    budget = costs[:, 0].sum() + rng.uniform(0, 3)
    every = np.array(list(product(range(4), repeat=rows)))
    gains, spends = (table[np.arange(rows), every].sum(axis=1) for table in (values, costs))
    frontier = Frontier.of(values, costs, budget)
    chosen = frontier.allocate(budget)
    assert frontier.total(costs, chosen) <= budget
    assert frontier.total(values, chosen) == pytest.approx(gains[spends <= budget].max())


def test_many_rows_come_within_a_step_of_the_linear_programme_and_have_its_price():
    values, costs = menus(np.random.default_rng(0), 300, 5)
    budget, is_open = 0.8 * costs[:, 0].sum(), np.isfinite(values)
    bound = linprog(
        -values[is_open],
        [costs[is_open]],
        [budget],
        np.nonzero(is_open)[0] == np.arange(300)[:, None],
        np.ones(300),
    )
    frontier = Frontier.of(values, costs, budget)
    chosen = frontier.allocate(budget)
    assert frontier.total(costs, chosen) <= budget
    assert 0 <= -bound.fun - frontier.total(values, chosen) < 0.1
    assert frontier.price(budget) == pytest.approx(-bound.ineqlin.marginals[0])


def test_equal_rows_are_paid_until_the_money_ends_whatever_the_rounding():
    values, costs = np.tile([0.0, 1.0], (1000, 1)), np.tile([0.0, 0.1], (1000, 1))
    frontier = Frontier.of(values, costs, 30)
    assert frontier.allocate(30).sum() == 300
    assert (frontier.price(30), frontier.price(100), frontier.price(-1)) == (10, 0, np.inf)
