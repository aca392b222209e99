"""Plans, predictions and experiments under steps and constraints."""

import csv
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.problem.decisions import checked

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

N, NEW = 400, pd.DataFrame({"x": [0.5, 1.5, 2.5]})
RULES = (
    "a + b == 7 + x",
    "a + b <= 9",
    "2 * a > b + 1",
    "5 * a / (b + 1) <= 6",
    "a == 0 or a >= 4",
    "b in [1, 3, 8]",
    "a <= 3 + 4 * (plan == 'plus')",
    "plan == now or b < 2 * x",
    "a >= 5 * x",
)


@pytest.fixture(scope="module")
def past():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(0, [3, 1, 10, 10], (N, 4)), columns=list("xzab")).round(2)
    rows = rows.assign(plan=rng.choice(["basic", "plus"], N), now=rng.choice(["basic", "plus"], N))
    effect = (
        0.3 * rows["a"] - 0.04 * (rows["b"] - 8 * rows["z"]) ** 2 + 0.3 * rows["plan"].eq("plus")
    )
    return rows.assign(y=effect + rng.normal(0.5, 0.7, N))


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 7, 8, 9, 10])
def test_no_written_plan_breaks_a_step_or_a_constraint(task_of, past, cli, seed):
    """Python judges the file's own digits, as exact fractions."""
    rng = np.random.default_rng(seed)
    rules = [str(rule) for rule in rng.choice(RULES, 2, replace=False)]
    steps = {"a": rng.choice(["0.1", "0.25"]), "b": rng.choice(["", "0.2"])}
    low, (a, b, plan) = rng.choice(["0", "x"]), [""] * 3
    cost, budget = (", cost: a", ["--budget", 40]) if seed == 3 else ("", [])
    if seed % 4 > 1:
        a, b, plan = ", baseline: 3 * x", ", baseline: 3", ", baseline: now"
    task_of(
        "context: [x, z, now]\ngoal: y >= 2\ngraph: {y: [x, z, a, b, plan], now: []}\nactions:\n"
        f"  a: {{min: {low}, max: 10, step: {steps['a']}{a}{cost}}}\n"
        f"  b: {{min: 0, max: 10{b}{', step: 0.2' * bool(steps['b'])}}}\n"
        f"  plan: {{values: [basic, plus]{plan}}}\n"
        f"alter: {'[[a, b], [b, plan]]' if seed % 4 == 3 else 'all'}\n"
        "constraints:\n" + "".join(f"  - {rule}\n" for rule in rules)
    )
    past.to_csv("past.csv", index=False)
    new = past[["x", "z", "now"]].head(6).round(1)
    new.assign(z=new["z"].where(new.index > 0)).to_csv("new.csv", index=False)
    method = ["cme-chain", "care", "cme"][seed % 3]
    files = "--data", "past.csv", "--for", "new.csv", "--out", "plan.csv", "--method", method
    done = cli("recommend", "task.yaml", *files, *budget, *["--extrapolate"] * (seed > 5))
    assert done.status == 0, done.err
    with Path("plan.csv").open() as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        if not row["a"]:
            assert not row["b"] + row["plan"] + row["p_success"]
            assert any(rule in row["support"] for rule in rules) or "baseline" in row["support"]
            continue
        values = row | {name: Fraction(row[name]) for name in "xab"}
        assert all(eval(rule, {}, values) for rule in rules), row
        for name, above in (("a", values["a"] - eval(low, {}, values)), ("b", values["b"])):
            assert above >= 0 and values[name] <= 10, row
            assert not steps[name] or above % Fraction(steps[name]) == 0, row
    assert any(row["a"] for row in rows)


@pytest.mark.parametrize("method", ["cme-chain", "care"])
def test_a_row_that_nothing_meets_is_told_which_constraints(constrained, past, method):
    actions = {"a": "min: 0, max: 10, baseline: 9", "b": "min: 0, max: 10, baseline: 0"}
    task = constrained(actions, "b <= 9", "a >= 3 * x", "a + b <= 6")
    plan = auf_bench.fit(task, past, method).recommend(pd.DataFrame({"x": [0.5, 2.5, None]}))
    assert 1.5 <= plan["a"][0] <= 6 - plan["b"][0] + 1e-12
    assert plan.loc[1:, ["a", "b", "p_success"]].isna().all(axis=None)
    assert plan["support"][1].endswith("meets these constraints together: a >= 3 * x; a + b <= 6")
    assert plan["support"][2] == "x is blank"


def test_a_broken_baseline_is_not_written_when_the_history_supports_nothing(constrained, past):
    task = constrained({"a": "min: 0, max: 30, baseline: 1"}, "a >= 8 * x")
    advisor = auf_bench.fit(task, past)
    plan = advisor.recommend(NEW)
    assert plan["a"].isna().tolist() == plan["p_success"].isna().tolist() == [False, True, True]
    assert plan["support"][1].endswith("that meets the constraints a >= 8 * x")
    assert (advisor.recommend(NEW, extrapolate=True)["a"] >= 8 * NEW["x"]).all()


def test_steps_reach_the_ends_of_what_was_tried_and_override_whole_numbers(constrained, past):
    past = past[past["a"] < 9.9]
    plan = auf_bench.fit(constrained({"a": "min: 0, max: 20, step: 2.5"}), past).recommend(NEW)
    assert set(plan["a"]) == {10}
    whole = past.assign(a=(10 * past["a"]).round())
    plan = auf_bench.fit(constrained({"a": "min: 0, max: 90.7, step: 0.5"}), whole).recommend(NEW)
    assert set(plan["a"]) == {90.5}


def test_a_stated_sum_replaces_the_rough_one_of_the_history(constrained, past):
    rough = past.assign(b=10.02 - past["a"] + np.resize([-0.03, 0, 0, 0.03], N))
    plan = auf_bench.fit(constrained("ab", "a + b == 10", "a <= 6"), rough).recommend(NEW)
    np.testing.assert_allclose(plan[["a", "b"]], [[6, 4]] * 3, atol=0.02)
    np.testing.assert_allclose(plan["a"] + plan["b"], 10, rtol=1e-15)


def test_predict_gives_the_chance_and_what_is_broken(constrained, past):
    actions = {"a": "min: 0, max: 10, step: 0.1", "b": "min: 0, max: 10, baseline: 5"}
    advisor = auf_bench.fit(constrained(actions, "a + b < 9"), past)
    found = advisor.predict(
        pd.DataFrame({"x": 1, "a": [0.1 * 33, 3.35, 4, 4], "b": [4, 4, 5, None]})
    )
    broken = "these actions break the constraint a + b < 9"
    assert found["support"].tolist() == ["ok", "a is between its steps of 0.1", broken, broken]
    assert found["p_success"].notna().all()


def test_a_methods_decisions_are_refused_if_they_break_them(constrained):
    task = constrained(
        {"a": "min: 0, max: 10, step: 0.1", "b": "min: 0, max: 10"}, "a + b - x == 0"
    )

    def check(a, b):
        return checked(pd.DataFrame({"a": [a], "b": [b]}), task, NEW[:1], trusted=True).actions

    assert check(0.1 * 3, 0.2)["a"][0] == 0.3
    assert check(np.nan, np.nan).isna().all(axis=None)
    with pytest.raises(InputError, match=r"between its steps of 0\.1: got a = 0\.25, b = 0\.25"):
        check(0.25, 0.25)
    with pytest.raises(InputError, match=r"break the constraint a \+ b - x == 0: got .* context 0"):
        check(0.3, 0.200001)


def test_a_benchmark_without_a_plan_in_any_context_is_refused(task_of):
    text = (
        "variables: {x: 'uniform(0, 3)', a: 'uniform(0, 9)', y: 'a + normal(0, 1)'}\ncontext: [x]\n"
        "goal: y >= 5\nactions: {a: {min: 0, max: 10}}\nconstraints: [a >= 1, a <= x - 1.7]"
    )
    task_of(text)
    with pytest.raises(InputError, match=r"has a plan: .* the constraint a <= x - 4\. Loosen"):
        task_of(text, {"1.7": "4"})


def test_the_oracle_keeps_to_them_even_where_doing_nothing_is_better(task_of):
    task_of(
        "variables: {x: 'uniform(0, 3)', a: 'uniform(5, 10)', b: 'uniform(5, 10)', "
        "y: 'a + 2 * b + normal(0, 4)'}\ncontext: [x]\ngoal: y >= 12\n"
        "actions: {a: {min: 0, max: 10}, b: {min: 0, max: 10, step: 2}}\n"
        "constraints: [a + b <= 4 + x]"
    )
    found = best_actions(auf_bench.load_benchmark("task.yaml"), NEW, np.random.default_rng(0))[0]
    np.testing.assert_allclose(found, [[0.5, 4], [1.5, 4], [0.5, 6]], atol=0.01)
