"""The built-in benchmarks, scoring and the oracle."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms
from auf_bench.problem.choices import left_alone
from auf_bench.specs.builtin import built_in

# No action and the ceiling, from a separate simulation that is good to about 0.005.
EXPECTED = {
    "bermuda": (0.203, 0.677),
    "lin-syn1": (0.089, 0.953),
    "bank": (0.563, 0.858),
    "non-syn1": (0.064, 0.264),
    "non-syn2": (0.131, 0.824),
}
LINE = """
variables:
  x: uniform(-1, 1)
  u: normal(0, 0.6)
  a: u + normal(0, 0.8)
  y: a + x - u
context: [x]
actions: {a: {min: -1, max: 1 + x}}
goal: [y >= 0]
"""


def contexts_of(benchmark, n):
    return benchmark.sample(n, np.random.default_rng(0))[list(benchmark.task.context)]


def even_contexts_of(benchmark, n):
    """Quasi-random contexts, whose average has little Monte Carlo error."""
    rng, values = np.random.default_rng(0), {}
    names = benchmark.task.context
    for name, noise in zip(names, even_uniforms(n, len(names), rng).T, strict=True):
        values[name] = benchmark.mechanisms[name](values, noise[None])
    return pd.DataFrame(values)


@pytest.mark.parametrize("name", EXPECTED)
def test_no_action_rates(name):
    benchmark, rng = load_benchmark(name), np.random.default_rng(1)
    rows = benchmark.sample(100_000, rng)
    observed = benchmark.task.goal.holds({n: rows[n].to_numpy() for n in rows}).mean()
    scored = Worlds.draw(benchmark, rows, 1, rng).score(left_alone(benchmark.task, len(rows)))
    assert [observed, scored.mean()] == pytest.approx([EXPECTED[name][0]] * 2, abs=0.008)


@pytest.mark.parametrize("name", EXPECTED)
def test_ceilings(name):
    benchmark, rng = load_benchmark(name), np.random.default_rng(1)
    contexts = even_contexts_of(benchmark, 128)
    actions, _ = best_actions(benchmark, contexts, rng)
    success = Worlds.draw(benchmark, contexts, 1000, rng).score(actions).mean()
    assert success == pytest.approx(EXPECTED[name][1], abs=0.012)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_oracle_is_as_good_as_a_dense_grid(name):
    benchmark, rng = load_benchmark(name), np.random.default_rng(2)
    contexts, everyone = contexts_of(benchmark, 4), np.arange(4)
    search, judge = (Worlds.draw(benchmark, contexts, draws, rng) for draws in (500, 40_000))
    rivals = []
    for altered in benchmark.task.allowed_sets:
        low, high = (side[0] for side in benchmark.task.box(altered, contexts))
        axes = np.meshgrid(*np.linspace(low, high, 201 if len(altered) == 1 else 61).T)
        grid = {n: np.tile(axis.ravel(), (4, 1)) for n, axis in zip(altered, axes, strict=True)}
        best = search.success(everyone, grid).argmax(axis=1)
        rivals.append(judge.success(everyone, {n: v[0, best, None] for n, v in grid.items()})[:, 0])
    actions, _ = best_actions(benchmark, contexts, rng)
    assert (judge.score(actions) >= np.max(rivals, axis=0) - 0.01).all()


def test_scores_are_those_of_altering_and_not_of_conditioning(load):
    benchmark, contexts = load(LINE, load_benchmark), pd.DataFrame({"x": [-0.5, 0.2, 0.2]})
    worlds = Worlds.draw(benchmark, contexts, 100_000, np.random.default_rng(0))
    actions = pd.DataFrame({"a": [0.2, 0.4, np.nan]})
    assert worlds.score(actions) == pytest.approx(norm.cdf([-0.5, 1, 0.25]), abs=0.005)
    assert worlds.score(actions).tolist() == worlds.score(actions).tolist()


def test_the_oracle_keeps_to_each_rows_bounds_or_leaves_things_alone(load):
    contexts, rng = pd.DataFrame({"x": [-0.9, -0.5]}), np.random.default_rng(0)
    actions, success = best_actions(load(LINE, load_benchmark), contexts, rng)
    # At x = -0.9 the best allowed value gives Φ(-0.8 / 0.6), and no action gives Φ(-0.9 / 0.8).
    assert actions["a"].tolist() == pytest.approx([np.nan, 0.5], nan_ok=True)
    assert success == pytest.approx(norm.cdf([-0.9 / 0.8, 0]), abs=0.005)


@pytest.mark.parametrize("name", built_in("benchmark"))
def test_fewer_rows_are_a_prefix_of_more(name):
    benchmark = load_benchmark(name)
    few, many = (benchmark.sample(n, rng_for(name, 3)) for n in (5, 50))
    pd.testing.assert_frame_equal(few, many.head(5))
    assert not few.equals(benchmark.sample(5, rng_for(name, 4)))


def test_bermudas_slopes_are_a_refit_of_the_observations(real_table):
    table = pd.read_csv(real_table("bermuda.csv"))
    table = (table - table.mean()) / table.std(ddof=0)
    for name, mechanism in load_benchmark("bermuda").mechanisms.items():
        parents = list(mechanism.parents)
        rows = table[[name, *parents]].dropna()
        design = np.column_stack([rows[parents], np.ones(len(rows))])
        refit = np.linalg.lstsq(design, rows[name])[0][:-1]
        units = dict(zip(parents, np.eye(len(parents)), strict=True))
        slopes = mechanism(units, np.full((1, len(parents)), 0.5))
        assert slopes == pytest.approx(refit, abs=5.1e-5)
