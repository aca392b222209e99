"""The simulator, the oracle and regret, against optima that can be worked out by hand."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from auf_bench import load_benchmark, load_task
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.benchmarks.regret import Yardstick
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.errors import InputError
from auf_bench.experiments.runner.cell import prepare_cell
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.cme.method import CmePolicy
from auf_bench.problem.expressions import Expression
from auf_bench.problem.objective import Means, Objective
from auf_bench.specs.builtin import DATA

CONTEXTS = pd.DataFrame({"x": [-0.4, 0.0, 0.3]})
X = CONTEXTS["x"].to_numpy()
GOAL = "goal: [y >= 1]\n"


@pytest.mark.parametrize(
    ("keys", "action", "best"),
    [
        # The slope of 10 Φ(a + x - 1) - a is 0 where the density is 0.1.
        (GOAL + "worth: 10", "cost: a", 1 - X + np.sqrt(-2 * np.log(0.1 * np.sqrt(2 * np.pi)))),
        (GOAL + "enough: 0.7", "cost: a", 1 - X + norm.ppf(0.7)),
        ("maximize: (5 - a) * y", "", (5 - X) / 2),
        ("minimize: (y - 3) ** 2", "cost: 2 * a", 2 - X),
        ("maximize: y\nconstraints: [a <= 2.2 + x]", "step: 0.5", [1.5, 2, 2.5]),
        ("goal: ['y * y <= 1 or y > 99', a >= 0.9]", "", 0.9),
    ],
)
def test_the_oracle_finds_the_optimum(line, keys, action, best):
    actions, _ = best_actions(line(keys, action), CONTEXTS, np.random.default_rng(0))
    np.testing.assert_allclose(actions["a"], best, atol=0.12 if "worth" in keys else 0.03)


def test_past_practice_is_charged_and_is_not_the_oracles_to_take(line):
    benchmark = line("minimize: (y - 2 - x) ** 2 / 100\nconstraints: [a >= 3.9]", "cost: a")
    worlds = Worlds.draw(benchmark, CONTEXTS, 20_000, np.random.default_rng(0))
    means = worlds.judge(pd.DataFrame({"a": [np.nan, 3, np.nan]}))
    assert means.cost == pytest.approx([2, 3, 2], abs=0.03)
    assert 100 * means.expected == pytest.approx([1 + 4 / 3, 2, 1 + 4 / 3], abs=0.08)
    assert (best_actions(benchmark, CONTEXTS, np.random.default_rng(0))[0]["a"] >= 3.9).all()


def test_an_action_left_to_itself_is_free_under_another_alter(line):
    benchmark = line(GOAL + "worth: 1\nalter: one", "cost: 5 + a")
    actions, _ = best_actions(benchmark, CONTEXTS, rng := np.random.default_rng(0))
    assert actions["a"].isna().all()
    assert not Worlds.draw(benchmark, CONTEXTS, 10, rng).judge(actions).cost.any()


CHEAPEST = Objective(enough=0.7, costs={"a": Expression.parse("a")})


def means(chance, cost):
    return Means(np.array([chance]), np.zeros(1), np.array([cost]))


def test_a_shortfall_is_charged_at_the_oracles_price_of_chance():
    yardstick = Yardstick(CHEAPEST, means(0.7, 100), means(0.2, 0))
    values = [yardstick.value(means(*m))[0] for m in ((0.7, 100), (0.9, 125), (0.6, 1), (0.2, 0))]
    assert values == pytest.approx([-100, -125, -120, -200])


@settings(max_examples=60, derandomize=True)
@given(*[st.floats(0, 1)] * 3, *[st.floats(0, 1000)] * 3)
def test_falling_short_never_beats_the_oracle(best, alone, own, best_cost, alone_cost, cost):
    yardstick = Yardstick(CHEAPEST, means(best, best_cost), means(alone, alone_cost))
    assert yardstick.value(yardstick.oracle) == -best_cost
    if own < min(best, 0.7):
        assert yardstick.value(means(own, cost)) <= -max(best_cost, cost)


@pytest.mark.parametrize(
    ("keys", "action", "message"),
    [
        ("maximize: log(y)", "", r"line.yaml:7: .*not always a finite number"),
        ("maximize: y", "cost: a * (x == 'low')", r"line.yaml:6: .*text and numbers are mixed"),
        ("maximize: where(y > 1, 'a', 'b')", "", r"line.yaml:7: .*is text"),
    ],
)
def test_a_faulty_formula_is_refused_at_load(line, keys, action, message):
    with pytest.raises(InputError, match=message):
        line(keys, action)


def test_score_gives_the_value_and_its_parts(cli, line):
    line("maximize: 10 * y", "baseline: 0, cost: 2.5 * a ** 2")
    pd.DataFrame({"x": 0, "a": [1] * 20, "expected": 13}).to_csv("plan.csv", index=False)
    out = cli("score", "line.yaml", "--plan", "plan.csv").out
    lines = {k.strip(): v.split() for k, v in (row.split(":") for row in out.splitlines())}
    assert " ".join(lines["Value"]) == "E[10 * y] − cost"
    assert float(lines["This plan"][0]) == pytest.approx(7.5, abs=0.2)
    assert float(lines["Best possible"][0]) == pytest.approx(10, abs=0.2)
    assert float(lines["Share of the best gain"][0][:-1]) == pytest.approx(75, abs=0.5)
    assert float(lines["Claimed quantity"][3]) == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize(
    ("a", "fault"), [(1.2, "a is between its steps"), (3.5, "constraint a <= 3")]
)
def test_a_plan_or_a_cell_that_breaks_a_rule_gets_no_score(cli, line, monkeypatch, a, fault):
    benchmark = line("maximize: y\nconstraints: [a <= 3]", "step: 0.5")
    Path("plan.csv").write_text(f"x,a\n0,2\n0,{a}\n")
    assert fault in cli("score", "line.yaml", "--plan", "plan.csv").err
    monkeypatch.setattr(CmePolicy, "decide", lambda *_: pd.DataFrame({"a": [2, a]}))
    with pytest.raises(InputError, match=f"{fault}.* context 1"):
        prepare_cell(Scenario(benchmark, 0, 2, 10), "cme", {}, 50, False)()


def test_score_refuses_stages(cli):
    assert "has stages or rounds" in cli("score", "bermuda-staged", "--plan", "plan.csv").err


def test_score_gives_no_credit_for_a_row_without_a_plan(cli, line):
    line(GOAL + "enough: 0.7", "cost: a")
    Path("plan.csv").write_text("x,a\n0,2\n0,\n0.1,2\n")
    out = cli("score", "line.yaml", "--plan", "plan.csv").out
    assert "2 of 3" in out
    assert "cost 2.00" in out.partition("This plan")[2].splitlines()[0]


@pytest.mark.parametrize(
    "keys",
    [GOAL + "worth: 1e6\nenough: 0.6\nalter: one", "maximize: a * y\nminimize: y ** 2"],
)
def test_derive_carries_the_objective_over(cli, line, keys):
    action = "step: 0.25, baseline: 0, cost: 2 * a"
    source = line(f"{keys}\nconstraints: [a <= 3 + x]", action)
    source.sample(300, np.random.default_rng(0)).to_csv("rows.csv", index=False)
    done = cli("derive", "line.yaml", "--data", "rows.csv", "--out", "derived.yaml")
    assert (done.status, "Goal rate" in done.out) == (0, "goal" in keys)
    ours, theirs = load_benchmark("derived.yaml").task, source.task
    for part in ("objective", "constraints", "charges_past"):
        assert getattr(ours, part) == getattr(theirs, part)
    assert ours.actions["a"].step == 0.25


def test_the_example_task_asks_what_its_benchmark_does():
    example, task = load_task(DATA / "examples" / "incentive-task.yaml"), load_task("incentive")
    for part in ("context", "actions", "objective", "baselines"):
        assert getattr(example, part) == getattr(task, part)
    assert example.adjustment_set(["payment"]) == task.adjustment_set(["payment"]) == ("trust",)
