"""cme-chain against true simulators, on each shape of problem that it claims to handle."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from auf_bench import InputError, load_benchmark, load_task
from auf_bench.methods.chain import CmeChain
from auf_bench.methods.chain.conditionals import sample

LINEAR = """
    variables:
      x: normal(0, 1)
      u: normal(0, 1)
      a: 0.5 * x + u + normal(0, 0.8)
      y: a - u + 0.5 * x + normal(0, 0.5)
    context: [x]
    actions: {a: {min: -2, max: 2}}
    goal: [-1 <= y <= 1]
"""


@pytest.mark.parametrize(
    "name",
    ["bank", "lin-syn1", "non-syn1"]
    + [f"stress-{kind}" for kind in ("scale", "shape", "peaks", "sequence", "shared")]
    + [f"stress-{kind}" for kind in ("reversal", "units", "binary")],
)
def test_decisions_are_near_the_oracle_and_estimates_near_the_truth(attempt, name):
    result = attempt(name)
    assert result.regret < 0.04
    assert result.gap < 0.07


def test_the_estimate_is_the_gaussian_probability_on_a_linear_problem(written):
    benchmark = load_benchmark(written(LINEAR))
    rng = np.random.default_rng(0)
    policy = CmeChain().fit(benchmark.task, benchmark.sample(20_000, rng), rng)
    x, a = rng.uniform(-1.5, 1.5, (2, 20))
    acting = norm(a + 0.5 * x, np.sqrt(1.25))
    estimates = policy.estimate(pd.DataFrame({"x": x}), pd.DataFrame({"a": a}))
    np.testing.assert_allclose(estimates, acting.cdf(1) - acting.cdf(-1), atol=0.015)
    passive = norm(x, np.sqrt(0.64 + 0.25))
    estimates = policy.decide(pd.DataFrame({"x": x})).no_action
    np.testing.assert_allclose(estimates, passive.cdf(1) - passive.cdf(-1), atol=0.015)


def test_intervals_cover_about_nine_times_in_ten(attempt):
    results = [attempt(LINEAR, n=150, seed=seed, contexts=5) for seed in range(40)]
    covered = [(r.decisions.low <= r.truth) & (r.truth <= r.decisions.high) for r in results]
    assert 0.85 <= np.mean(covered) <= 0.99
    assert np.mean([r.decisions.high - r.decisions.low for r in results]) < 0.22


def test_it_leaves_things_alone_when_acting_does_not_help(attempt):
    problem = LINEAR.replace("y: a - u", "y: 0 * a - u")
    alone = [attempt(problem, seed=seed).decisions.actions["a"].isna() for seed in range(5)]
    assert np.mean(alone) > 0.8


def test_it_leaves_things_alone_when_habit_knows_more_than_the_context(attempt):
    result = attempt(LINEAR.replace("0.5 * x + u + normal(0, 0.8)", "u - 0.5 * x + normal(0, 0.3)"))
    assert result.decisions.actions["a"].isna().all()
    np.testing.assert_array_equal(result.decisions.estimate, result.decisions.no_action)


def test_caution_keeps_it_off_the_cliff(attempt):
    careful, rash = attempt("stress-cliff"), attempt("stress-cliff", caution=False)
    assert careful.decisions.actions["a"].max() <= 1
    alone, at_edge = (
        careful.worlds.score(pd.DataFrame({"a": [a] * 10})).mean() for a in (None, 1.0)
    )
    assert careful.truth.mean() - alone > (at_edge - alone) / 2
    assert careful.gap < 0.1
    assert rash.truth.mean() < 0.2


def test_shared_noise_is_what_gets_an_oblique_goal_right(attempt):
    assert attempt("stress-shared", shared_noise=False, trees=False).gap > 0.1


def test_a_heap_at_zero_and_an_outcome_of_text(attempt):
    problem = """
        variables:
          x: normal(0, 1)
          h: normal(0, 1)
          a: 0.5 * x + normal(0, 0.9)
          loss: maximum(0, 0.5 - a + 0.4 * x + 0.5 * h + normal(0, 0.4))
          status: where(a**2 + h < 2, "repaid", choice(["late", "lost"]))
        hidden: [h]
        context: [x]
        actions: {a: {min: -1, max: 2}}
        goal: [loss <= 0, status == "repaid"]
    """
    results = [attempt(problem, seed=seed) for seed in range(4)]
    assert np.mean([result.regret for result in results]) < 0.02
    assert np.mean([result.gap for result in results]) < 0.05


def test_several_sets_with_bounds_from_the_context_and_a_numeric_menu(attempt):
    result = attempt(
        """
        variables:
          x: uniform(-1, 1)
          a: normal(0, 1)
          b: choice([0, 1, 2])
          y: a * x + 0.5 * b * (1 - abs(x)) + normal(0, 0.3)
        context: [x]
        actions: {a: {min: x - 1, max: x + 1}, b: {values: [0, 1, 2, 50]}}
        alter: one
        goal: [y >= 0.8]
    """,
        contexts=20,
    )
    actions = result.decisions.actions
    assert (actions.notna().sum(axis=1) == 1).all()
    assert set(actions["b"].dropna()) == {2}
    assert ((actions["a"] - result.contexts["x"]).abs().dropna() <= 1 + 1e-12).all()
    assert actions["a"].notna().any()


def test_a_context_that_is_evidence_about_its_parent(attempt, written):
    task = load_task(
        written("""
        context: [x]
        actions: {a: {min: -2, max: 2}}
        goal: [-0.5 <= y <= 0.5]
        graph: {x: [u], a: [u], y: [a, u]}
    """)
    )
    result = attempt(
        """
        variables:
          x: normal(0, 1)
          u: 0.9 * x + normal(0, 0.3)
          a: -0.3 * u + normal(0, 1)
          y: a - u + normal(0, 0.2)
        context: [x]
        actions: {a: {min: -2, max: 2}}
        goal: [-0.5 <= y <= 0.5]
    """,
        task=task,
    )
    assert result.regret < 0.01
    assert result.gap < 0.04


@pytest.mark.parametrize(
    "structure",
    [
        "confounders: [u]",
        "graph: {a: [x, u], revenue: [a, x, u], cost: [a]}\nmutual: [[revenue, cost]]",
    ],
)
def test_confounders_alone_or_a_mutual_block(attempt, written, structure):
    roles = "context: [x]\nactions: {a: {min: -2, max: 2}}\n"
    task = load_task(written(f"{roles}goal: [revenue - cost >= 0.5, revenue >= 1]\n{structure}"))
    result = attempt("stress-shared", task=task)
    assert result.regret < 0.03
    assert result.gap < 0.06


def test_rows_beyond_the_pilot_sharpen_means_and_gates(attempt, monkeypatch):
    monkeypatch.setattr(sample, "PILOT_ROWS", 1500)
    assert attempt("stress-binary", n=40_000).gap < 0.015
    assert attempt("stress-peaks", n=8000).gap < 0.04


@pytest.mark.parametrize("n", [2, 5, 12, 40])
@pytest.mark.parametrize("name", ["non-syn1", "stress-units", "stress-binary"])
def test_few_rows_give_a_valid_answer_with_a_wide_interval(attempt, name, n):
    decisions = attempt(name, n=n, contexts=4).decisions
    assert np.all((decisions.low >= 0) & (decisions.low <= decisions.estimate))
    assert np.all((decisions.estimate <= decisions.high) & (decisions.high <= 1))
    assert np.all(decisions.high - decisions.low > 1 / n)


def test_no_context_no_noise_and_a_constant_column(attempt):
    result = attempt(
        """
        variables: {k: 3, a: "uniform(0, 10)", y: k * sqrt(a)}
        actions: {a: {min: 0, max: 10}}
        goal: [6 <= y <= 6.3]
    """,
        n=300,
        contexts=2,
    )
    assert result.truth.tolist() == [1, 1]
    assert result.gap < 0.02


def test_support_names_what_the_history_lacks(written):
    benchmark = load_benchmark(written(LINEAR.replace("{min: -2, max: 2}", "{min: x, max: x + 2}")))
    rng = np.random.default_rng(0)
    policy = CmeChain().fit(benchmark.task, benchmark.sample(1000, rng), rng)
    decisions = policy.decide(pd.DataFrame({"x": [-0.5, -6.0, 30.0]}))
    assert decisions.notes[0] == "ok"
    assert decisions.notes[1] != "ok"
    assert decisions.notes[2] == "no action within the bounds was tried on similar cases"
    assert np.isnan(decisions.actions["a"][2])


def test_a_fixed_and_an_exact_rank_agree_with_auto(attempt):
    problem = LINEAR.replace("y: a - u", "y: sin(a + x + u)")
    results = [attempt(problem, n=400, rank=rank) for rank in ("auto", 60, "exact")]
    assert np.ptp([result.truth.mean() for result in results]) < 0.02


def test_an_exact_fit_that_cannot_fit_in_memory_is_refused(attempt, monkeypatch):
    monkeypatch.setattr("psutil.virtual_memory", lambda: type("Memory", (), {"available": 1e6}))
    with pytest.raises(InputError, match="Set rank to auto"):
        attempt("stress-scale", rank="exact")
