"""The staged oracle against optima that are known in closed form."""

from itertools import product

import numpy as np
import pytest
import yaml
from scipy.special import expit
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


def test_a_watched_action_counts_as_set_and_not_as_its_baseline(load):
    benchmark = load(
        """
        variables: {a: bernoulli(0.5), b: bernoulli(0.5), y: a * b}
        actions: {a: {values: [0, 1], baseline: 0}, b: {values: [0, 1]}}
        stages: [{alter: [[a]]}, {see: [a], alter: [[b]]}]
        goal: [y == 1]
        """,
        load_benchmark,
    )
    assert optimum(benchmark, 2, 10)[:2] == (True, 1)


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


@pytest.mark.parametrize("seed", range(5))
def test_against_enumeration_on_random_binary_problems(load, seed):
    """Three costly actions, of which some have a baseline and some are watched, with u unseen."""
    rng, names = np.random.default_rng(seed), ["u", "a", "m", "b", "n", "c", "y"]
    slopes = np.tril(rng.normal(0, 2.5, (7, 7)), -1).round(2)
    offsets, costs = -slopes.sum(axis=1) / 2, dict(zip("abc", rng.uniform(0, 0.1, 3), strict=True))
    based = [name for name in "abc" if rng.random() < 0.4]
    sees = [[], *([reading, *[action] * (rng.random() < 0.6)] for reading, action in ("ma", "nb"))]
    lines = [
        " + ".join(f"{s} * {n}" for s, n in zip(row, names, strict=True) if s) for row in slopes
    ]
    keys = {
        "variables": {
            name: f"bernoulli(sigmoid({line} + {offset}))"
            for name, line, offset in zip(names, lines, offsets, strict=True)
        },
        "actions": {
            name: {"values": [0, 1], "cost": f"{cost} * {name}"}
            | ({"baseline": 0} if name in based else {})
            for name, cost in costs.items()
        },
        "stages": [{"see": see, "alter": [[name]]} for see, name in zip(sees, "abc", strict=True)],
        "goal": ["y == 1"],
        "worth": 1,
    }
    worlds = np.array(list(product([0, 1], repeat=7)))
    column = dict(zip(names, worlds.T, strict=True))
    factors = dict(zip(names, abs(1 - worlds - expit(worlds @ slopes.T + offsets)).T, strict=True))

    def best(stage, weights, paid):
        if stage == 3:
            rest = np.prod([factors[name] for name in "umny"], axis=0)
            return np.sum(weights * rest * (column["y"] - paid))
        name, total = "abc"[stage], 0
        choices = [(column[name] == level, level * costs[name]) for level in (0, 1)]
        choices += [(factors[name], 0)] * (name not in based)
        for levels in product([0, 1], repeat=len(sees[stage])):
            fits = np.prod(
                [column[n] == v for n, v in zip(sees[stage], levels, strict=True)], axis=0
            )
            total += max(
                best(stage + 1, weights * fits * own, paid + cost) for own, cost in choices
            )
        return total

    _, chance, _, cost = optimum(load(yaml.safe_dump(keys), load_benchmark), 1, 20_000)
    assert chance - cost == pytest.approx(best(0, 1, 0), abs=0.01)
