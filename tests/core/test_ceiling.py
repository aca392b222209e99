"""The staged oracle against optima that are known in closed form."""

import numpy as np
import pytest
from scipy.stats import norm

from auf_bench import load_benchmark
from auf_bench.benchmarks.ceiling import best_policy
from auf_bench.experiments.runner.scenario import Scenario


def optimum(benchmark, contexts, draws):
    policy = best_policy(benchmark)
    means = Scenario(benchmark, 0, contexts, draws).episodes.play(policy).means
    return policy.is_exact, *(part.mean() for part in means)


def within(half_width, variance):
    return 2 * norm.cdf(half_width / np.sqrt(variance)) - 1


@pytest.mark.parametrize(
    ("name", "params", "chance"),
    [
        ("trader", {}, 0.6),
        ("farmer", {}, 0.64),
        ("doctor", {}, 0.66),
        ("doctor", {"p2": 0.1, "p3": 0.1, "p4": 0.1}, 0.68),
        ("bermuda-lagged", {"horizon": 3}, within(3 * 0.05, 0.15)),
        ("bermuda-lagged", {"horizon": 2, "laplace": 1}, 1 - np.exp(-0.1 / np.sqrt(0.15 / 2))),
        ("lagged-syn", {"horizon": 5}, 0.656),
    ],
)
def test_where_it_is_exact(name, params, chance):
    is_exact, found, *_ = optimum(load_benchmark(name, params), 100, 300)
    assert is_exact
    assert found == pytest.approx(chance, abs=0.009)


def test_it_infers_what_is_unseen_and_pays_for_a_reading(load):
    """Given m, y has the variance 1 / (1 + a²) + 1/4. Only the cost limits a."""
    benchmark = load(
        """
        variables:
          {u: normal(), a: uniform(), m: a * u + normal(), b: normal(), y: u + b + normal() / 2}
        actions: {a: {min: 0, max: 4, cost: a, baseline: 0}, b: {min: -4, max: 4}}
        stages: [{alter: [[a]]}, {see: [m], alter: [[b]]}]
        goal: [-1 <= y <= 1]
        worth: 20
        """,
        load_benchmark,
    )
    a = np.linspace(0, 4, 401)
    best = np.max(20 * within(1, 1 / (1 + a**2) + 0.25) - a)
    is_exact, chance, _, cost = optimum(benchmark, 1, 4000)
    assert not is_exact
    assert 20 * chance - cost == pytest.approx(best, abs=0.3)
    assert cost == pytest.approx(1.9, abs=0.6)


def test_it_invests_in_early_rounds(load):
    """Saving costs 1 now and pays 3 a round later, so all rounds but the last should save."""
    benchmark = load(
        """
        variables:
          mode: choice(["save", "spend"])
          y: 3 * (prev(mode) == "save") + (mode == "spend")
        start: {mode: spend}
        actions: {mode: {values: [save, spend]}}
        rounds: 3
        maximize: y
        """,
        load_benchmark,
    )
    played = Scenario(benchmark, 0, 10, 2).episodes.play(best_policy(benchmark))
    assert [set(d.actions.iloc[:, 0]) for d in played.decisions] == [{"save"}, {"save"}, {"spend"}]


@pytest.mark.parametrize("change", [("z + n", "tanh(z) + n"), ("-9, max: 9", "-1, max: 1")])
def test_steering_is_used_only_where_it_is_optimal(load, change):
    from auf_bench.benchmarks.ceiling.linear import Steering

    text = """
        variables: {z: normal(), y: 0.5 * prev(y) + z + normal()}
        actions: {z: {min: -9, max: 9}}
        rounds: 2
        goal: [-1 <= y <= 1]
        """
    rng = np.random.default_rng(0)
    assert Steering.if_optimal(load(text, load_benchmark), rng)
    assert not Steering.if_optimal(load(text.replace(*change), load_benchmark), rng)
