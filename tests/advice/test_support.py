"""Advice keeps to what similar cases got, and says what it is compared with."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import auf_bench
from auf_bench import InputError
from auf_bench.advice.support.tried import Tried

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N, NEW = 600, pd.DataFrame({"x": [-1.0, 0.0, 1.0]})
METHODS = pytest.mark.parametrize("method", ["cme-chain", "care", "cme"])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def advise(task_of, rng):
    """Fit to past actions, where y is `effect` plus noise, and each action lies in 0 to `top`."""

    def fit(actions, effect, method="cme-chain", x=None, top=10, goal="y >= 2", bounds=None):
        x = rng.normal(size=N) if x is None else x
        rows = pd.DataFrame(actions).assign(x=x, y=effect + rng.normal(0, 0.6, N))
        listed = ", ".join(f"{name}: {{{bounds or f'min: 0, max: {top}'}}}" for name in actions)
        task = task_of(f"context: [x]\nactions: {{{listed}}}\ngoal: {goal}\nconfounders: []")
        return auf_bench.fit(task, rows, method)

    return fit


@METHODS
def test_nothing_between_the_doses_that_were_tried(advise, rng, method):
    a = rng.choice([0.0, 2.5, 10.0], N)
    plan = advise({"a": a}, 0.4 * a, method, goal="1.2 <= y <= 2.8").recommend(NEW)
    assert set(plan["a"]) == {2.5}


@METHODS
def test_whole_numbers_stay_whole_even_when_extrapolating(advise, rng, method):
    a = 1.0 * rng.integers(60, size=N)
    advisor = advise({"a": a}, 0.3 * a, method, top=99.5, goal="8.5 <= y <= 11")
    for extrapolate in (False, True):
        assert set(advisor.recommend(NEW, extrapolate=extrapolate)["a"]) <= set(range(29, 37))


@METHODS
@pytest.mark.parametrize("is_whole", [False, True])
def test_shares_keep_their_sum(advise, rng, method, is_whole):
    mix = rng.multinomial(10, [0.3, 0.3, 0.4], N) if is_whole else 10 * rng.dirichlet([2] * 3, N)
    actions = dict(zip("abc", 1.0 * mix.T, strict=True))
    plan = advise(actions, mix @ [0.35, 0.2, 0.05], method).recommend(NEW)[list("abc")]
    np.testing.assert_allclose(plan.sum(axis=1), 10, atol=1e-6)
    assert (plan["a"] > 4).all() and (plan % 1 == 0).all(axis=None) == is_whole


@METHODS
def test_orders_and_exclusions_are_kept(advise, rng, method):
    a, b = np.sort(rng.uniform(0, 10, (2, N)), axis=0)
    plan = advise({"a": a, "b": b}, 2 + 0.3 * (a - b), method).recommend(NEW)
    assert (plan["b"] - plan["a"]).between(0, 2).all()
    size, first = rng.uniform(0, 10, N), rng.random(N) < 0.5
    a, b = size * first, size * ~first
    plan = advise({"a": a, "b": b}, 0.25 * a + 0.15 * b, method).recommend(NEW)
    assert (plan["a"] > 8).all() and (plan["b"] == 0).all()


@METHODS
def test_an_unseen_combination_of_levels_is_not_offered(advise, rng, method):
    choice = rng.integers(3, size=N)
    a, b = 1.0 * (choice == 1), 1.0 * (choice == 2)
    plan = advise({"b": b, "a": a}, 1 + a + 0.4 * b, method, bounds="values: [0, 1]").recommend(NEW)
    assert plan[["a", "b"]].to_numpy().tolist() == [[1, 0]] * 3


@METHODS
def test_a_dose_stays_near_those_of_similar_patients(advise, rng, method):
    x = rng.uniform(-1.5, 1.5, N)
    a = 5 - 2 * x + rng.uniform(-1, 1, N)
    plan = advise({"a": a}, 1 + 0.8 * (a - 5 + 2 * x), method, x=x).recommend(NEW)
    assert (plan["a"] - (5 - 2 * NEW["x"])).between(0.3, 1.4).all()


def test_context_that_bears_only_on_past_actions_narrows_nothing(task_of, rng):
    x = rng.uniform(-2, 2, N)
    a = x + rng.normal(0, 0.1, N)
    rows = pd.DataFrame({"x": x, "a": a, "y": 1.3 - (a - 1) ** 2 + rng.normal(0, 0.4, N)})
    task = task_of(
        "context: [x]\nactions: {a: {min: -2, max: 2}}\ngoal: y >= 1\ngraph: {a: [x], y: [a]}"
    )
    plan = auf_bench.fit(task, rows).recommend(pd.DataFrame({"x": [-1.5]}))
    assert plan["a"][0] == pytest.approx(1, abs=0.15) and plan["support"][0] == "ok"


def test_thin_overlap_with_a_confounder_widens_the_interval(task_of, rng):
    task = task_of("actions: {a: {min: -2, max: 2}}\ngoal: y >= 0\nconfounders: [u]")
    found = []
    for freedom in (1.0, 0.1):
        u = rng.normal(size=N)
        a = u + rng.normal(0, freedom, N)
        rows = pd.DataFrame({"u": u, "a": a, "y": a - u + rng.normal(0, 0.01, N)})
        found.append(auf_bench.fit(task, rows).predict(pd.DataFrame({"a": [0.5]})).iloc[0])
    assert found[0]["p_high"] - found[0]["p_low"] < 0.15 and found[0]["support"] == "ok"
    assert found[1]["p_high"] - found[1]["p_low"] > 0.35 and found[1]["support"] != "ok"


def test_a_context_just_past_the_history_is_served_with_a_doubt(advise, rng):
    a = rng.uniform(0, 10, N)
    plan = advise({"a": a}, 0.25 * a, x=rng.uniform(-1, 1, N)).recommend(
        pd.DataFrame({"x": [0.9, 1.2]})
    )
    assert plan["a"].notna().all()
    assert [text.split(" (")[0] for text in plan["support"]] == ["ok", "x is outside the history"]


def test_a_method_that_fails_on_held_out_rows_is_not_ok(advise, rng):
    a = rng.uniform(0, 10, N)
    plan = advise({"a": a}, np.where(a < 8.5, 0.35 * a, 0), "care").recommend(NEW)
    assert set(plan["support"]) == {"the chances were wrong on similar held-out cases"}


def test_a_small_but_clear_gain_is_taken(task_of, rng):
    a = 1.0 * rng.integers(2, size=50_000)
    rows = pd.DataFrame({"a": a, "y": 1.0 * (rng.random(50_000) < 0.003 + 0.005 * a)})
    task = task_of("actions: {a: {values: [0, 1]}}\ngoal: y == 1\nconfounders: []")
    plan = auf_bench.fit(task, rows).recommend(NEW[:1]).iloc[0]
    assert (plan["a"], plan["support"]) == (1, "ok")
    assert plan["p_success"] - plan["p_no_action"] == pytest.approx(0.0025, abs=0.001)


def test_past_practice_outside_the_bounds_is_not_offered(advise, rng):
    a = rng.uniform(0, 10, N)
    plan = advise({"a": a}, 0.3 * a + 1, top=2).recommend(NEW)
    assert (plan["a"] > 1.9).all() and (plan["p_success"] < plan["p_no_action"]).all()


@pytest.mark.parametrize("method", ["cme-chain", "care"])
@pytest.mark.parametrize(("baseline", "values"), [("8", [8] * 3), ("8 + x", [7, 8, 9])])
def test_a_baseline_out_of_bounds_is_only_the_comparison(advise, rng, method, baseline, values):
    a = rng.uniform(0, 10, N)
    advisor = advise({"a": a}, 0.3 * a, method, bounds=f"min: 0, max: 5, baseline: {baseline}")
    plan = advisor.recommend(NEW)
    np.testing.assert_allclose(
        plan["p_no_action"], norm.sf(2, 0.3 * np.array(values), 0.6), atol=0.06
    )
    assert plan["a"].tolist() == [5] * 3


def test_baselines_from_the_context_hold_the_other_actions(task_of, rng, cli):
    task = task_of(
        "variables:\n  x: normal(0, 1)\n  now: choice(['basic', 'plus'])\n  a: uniform(0, 4)\n"
        "  plan: choice(['basic', 'plus'])\n  y: 0.4 * a + (plan == 'plus') + normal(0, 0.5)\n"
        "context: [x, now]\ngoal: y >= 1.8\nalter: one\nactions:\n"
        "  a: {min: 0.5, max: 3, baseline: 0.9}\n  plan: {values: [basic, plus], baseline: now}"
    )
    rows = auf_bench.load_benchmark("task.yaml").sample(1500, rng)
    new = pd.DataFrame({"x": 0.0, "now": ["basic", "PLUS"]})
    plan = auf_bench.fit(task, rows.replace({"now": {"plus": "Plus"}})).recommend(new)
    assert plan["plan"].tolist() == ["plus", "plus"]
    np.testing.assert_allclose(plan["a"], [0.9, 3], atol=0.02)
    np.testing.assert_allclose(plan["p_no_action"], norm.sf(1.8, [0.36, 1.36], 0.5), atol=0.04)
    plan.to_csv("plan.csv", index=False)
    lines = dict(
        line.split(":") for line in cli("score", "task.yaml", "--plan", "plan.csv").out.splitlines()
    )
    assert float(lines["Doing nothing"]) == pytest.approx(0.096, abs=0.015)
    assert float(lines["Regret"]) < 0.01


def test_a_baseline_has_to_be_of_the_context(task_of):
    with pytest.raises(InputError, match="baseline: unknown context variable 'incom'"):
        task_of(swap={"max: 18": "max: 18, baseline: incom / 2"})


def test_predict_gives_a_chance_and_a_reason_wherever_it_can(advise, rng):
    a = rng.uniform(0, 8, N)
    advisor = advise({"a": a}, 0.3 * a, top=9)
    rows = pd.DataFrame({"x": [0, 0, 0, 0, 9], "a": [5, None, 8.8, 9.5, 5]}, index=list("vwxyz"))
    found = advisor.predict(rows)
    assert list(found) == ["x", "a", "p_success", "p_low", "p_high", "support"]
    assert list(found.index) == list("vwxyz") and found["p_success"].notna().all()
    truth = [norm.sf(2, 1.5, 0.6), norm.sf(2, 0.3 * np.linspace(0, 8), 0.6).mean()]
    np.testing.assert_allclose(found["p_success"][:2], truth, atol=0.04)
    assert [text.split(" (")[0] for text in found["support"]] == [
        *("ok", "ok", "this a was never tried", "a is outside its bounds"),
        "x is far outside the history",
    ]
    with pytest.raises(InputError, match="cme gives no chance"):
        advise({"a": a}, 0.3 * a, "cme").predict(rows)


def test_the_commands_and_their_summaries(cli, task_of, rng):
    task_of("context: [x]\nactions: {a: {min: 0, max: 10}}\ngoal: y >= 2\nconfounders: []")
    x, a = rng.uniform(-1, 1, N), rng.uniform(0, 5, N)
    pd.DataFrame({"x": x, "a": a, "y": 0.35 * a + x + rng.normal(0, 0.6, N)}).to_csv(
        "h.csv", index=False
    )
    Path("n.csv").write_text("x,a\n0,4\n1.1,4\n")
    files = "task.yaml", "--data", "h.csv", "--for", "n.csv", "--out", "p.csv"
    out, plan = cli("recommend", *files).out, pd.read_csv("p.csv")
    gain = 100 * (plan["p_success"][0] - plan["p_no_action"][0])
    for text in (
        f"{gain:+.1f} points on the 1 ok row (90% interval +",
        "Beyond the data:",
        "passed",
    ):
        assert text in out
    assert "past practice: a chosen as in the history" in out
    assert "Beyond the data:" not in cli("recommend", *files, "--extrapolate").out
    assert pd.read_csv("p.csv")["a"][0] > 5
    assert "2 of 2 have a chance" in cli("predict", *files).out
    assert pd.read_csv("p.csv")["p_success"][0] == pytest.approx(norm.sf(2, 1.4, 0.6), abs=0.04)


@pytest.mark.parametrize("seed", range(10))
def test_the_nearest_tried_value_is_tried_and_as_near_as_any(seed):
    rng = np.random.default_rng(seed)
    past = np.concatenate([rng.normal(c, 1, 40) for c in rng.uniform(-50, 50, 3)]).round(seed % 3)
    tried, values = Tried.fit(past), rng.uniform(-60, 60, 200)
    nearest = tried.nearest(values)
    assert tried.holds(past).all() and tried.holds(nearest).all()
    assert (abs(nearest - values) <= abs(past - values[:, None]).min(axis=1) + 1e-9).all()
