"""Graphs, against the exact distributions of linear Gaussian models."""

import numpy as np
import pytest

from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.problem.graph import Graph, descendants, given, ordered

NAMES = list("abcdefg")


def random_model(rng):
    """A DAG on NAMES, and its slopes with a row per child."""
    slopes = np.tril(rng.uniform(0.4, 1.2, (7, 7)) * (rng.random((7, 7)) < 0.4), -1)
    return {
        n: tuple(NAMES[j] for j in np.flatnonzero(slopes[i])) for i, n in enumerate(NAMES)
    }, slopes


def covariance(slopes):
    total = np.linalg.inv(np.eye(len(slopes)) - slopes)
    return total @ total.T


def regression(sigma, child, parents):
    """Each parent's slope in the population."""
    at = [NAMES.index(name) for name in parents]
    slopes = np.linalg.solve(sigma[np.ix_(at, at)], sigma[at, NAMES.index(child)])
    return dict(zip(parents, slopes, strict=True))


def test_arc_reversal_keeps_the_distribution_and_frees_the_context():
    rng, changed = np.random.default_rng(0), 0
    for _ in range(150):
        dag, slopes = random_model(rng)
        context = rng.choice(NAMES, rng.integers(1, 4), replace=False).tolist()
        result = given(dag, context)
        changed += result != dag
        assert all(set(result[name]) <= set(context) for name in context)
        order = list(result)
        for index, name in enumerate(order):
            # Given its parents, a variable is independent of everything else before it.
            fitted = regression(covariance(slopes), name, order[:index])
            assert {p for p, slope in fitted.items() if abs(slope) > 1e-8} <= set(result[name])
    assert changed > 75


def test_the_adjustment_set_recovers_the_causal_effect(load):
    rng, confounded = np.random.default_rng(1), 0
    for _ in range(100):
        dag, slopes = random_model(rng)
        if "g" not in (affected := descendants(dag, "d")):
            continue
        context = [n for n in "abcef" if n not in affected and rng.random() < 0.3]
        graph = {name: list(parents) for name, parents in dag.items()}
        task = load(
            f"context: {context}\nactions: {{d: {{min: 0, max: 1}}}}\ngoal: g > 0\ngraph: {graph}"
        )
        effect, sigma = np.linalg.inv(np.eye(7) - slopes)[6, 3], covariance(slopes)
        adjusted = regression(sigma, "g", ["d", *context, *task.adjustment_set(["d"])])
        assert adjusted["d"] == pytest.approx(effect)
        confounded += abs(regression(sigma, "g", ["d", *context])["d"] - effect) > 0.01
    assert confounded > 10


@pytest.mark.parametrize(
    ("name", "altered", "adjusted", "between"),
    [
        ("bank", ["A2"], {"U1"}, ()),
        ("lin-syn1", ["A1", "A2"], {"U2"}, ()),
        ("non-syn1", ["A1", "A2"], {"U"}, ()),
        ("non-syn2", ["A1", "A2"], set(), ("U1",)),
        ("bermuda", ["Omega"], {"DIC", "TA"}, ()),
        ("bermuda", ["Chla"], {"Nut"}, ()),
        ("bermuda", ["TA"], set(), ()),
    ],
)
def test_the_adjustment_sets_of_the_benchmarks(name, altered, adjusted, between):
    task = load_task(name)
    assert set(task.adjustment_set(altered)) == adjusted
    assert task.intermediates(altered) == between


def test_a_block_shares_its_parents_and_is_led_by_what_is_altered():
    graph = Graph({"p": (), "q": (), "a": ("p", "b"), "b": ("q", "a")}, (("a", "b"),))
    for first, second in ("ab", "ba"):
        dag = graph.chained([first])
        assert set(dag[first]) == {"p", "q"}
        assert set(dag[second]) == {"p", "q", first}


def test_an_action_in_a_block_is_adjusted_for_the_blocks_parents(load):
    task = load(
        "actions: {a: {min: 0, max: 1}}\ngoal: y > 0\ngraph: {m: [u], y: [m]}\nmutual: [[m, a]]"
    )
    assert task.adjustment_set(["a"]) == ("u",)
    assert "a" in task.dag(["a"])["m"]


def test_parents_come_first_and_ties_keep_their_order():
    assert list(ordered({"y": ["z", "b"], "z": [], "b": []})) == ["z", "b", "y"]


def test_hidden_variables_are_dropped_but_paths_through_them_stay(load):
    benchmark = load(
        """
        variables:
          h: normal()
          jitter: normal()
          a: h + jitter
          step: 2 * a
          y: step + h
        hidden: [h, jitter, step]
        actions: {a: {min: 0, max: 1}}
        goal: y > 0
        """,
        load_benchmark,
    )
    assert benchmark.task.dag() == {"a": (), "y": ("a",)}
    assert list(benchmark.sample(3, np.random.default_rng(0))) == ["a", "y"]
    assert benchmark.hidden_confounders == ("h",)
