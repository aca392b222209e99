"""Reasons and the short rule, on problems whose true drivers are known."""

import itertools
import re
from unittest.mock import ANY

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.advice.reasons import words
from auf_bench.advice.reasons.judge import Judge
from auf_bench.advice.reasons.rule import short_rule, spend
from auf_bench.advice.reasons.section import reasons_section
from auf_bench.advice.reasons.tree import choices, grow
from auf_bench.problem.constraints.faults import is_plan
from auf_bench.tables.new_rows import typed_like
from auf_bench.tables.sources import from_frame

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DOSE = """
context: [need, level]
actions:
  dose: {min: 0, max: 10, baseline: 0, cost: dose}
confounders: []
"""


def doses(n, seed=0):
    """The outcome rises with the dose, the more so with `need`. `level` only shifts it."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.uniform(0, 1, (n, 3)) * [1, 1, 10], columns=["need", "level", "dose"])
    rise = 4 * rows.need * rows.dose - 0.2 * rows.dose**2
    return rows.assign(y=rise + 3 * rows.level + rng.normal(0, 1, n))


def arms(n, seed=0):
    """Arm b is the better one for the old in the north, and a for all others."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(n, 6)), columns=[f"x{i}" for i in range(6)])
    rows["region"] = rng.choice(["north", "south", "west"], n, p=[0.3, 0.5, 0.2])
    rows["age"], rows["arm"] = rng.uniform(20, 80, n).round(), rng.choice(["a", "b"], n)
    effect = np.where(rows.region == "north", (rows.age - 50) / 15, -1)
    return rows.assign(y=0.5 * rows.x0 + (rows.arm == "b") * effect + rng.normal(0, 0.6, n))


def fitted(task, rows):
    return auf_bench.fit(task, rows, trees=False, noise="constant")


def planned(advisor, rows, **options):
    new = typed_like(
        advisor.history, from_frame(rows, "new"), advisor.task.context, advisor.reading
    )
    plan = advisor.plan(new, **options)
    return Judge.of(advisor, plan, False), plan


def test_the_driver_is_named_among_idle_variables_and_the_rule_finds_it(task_of):
    names = "context: [x0, x1, x2, x3, x4, x5, region, age]\n"
    task = task_of(names + "actions: {arm: {values: [a, b]}}\ngoal: y > 0\nconfounders: []")
    advisor, new = fitted(task, arms(1500)), arms(300, 1).drop(columns=["arm", "y"])
    plan = advisor.recommend(new)
    clear = plan[(plan.region == "north") & (plan.age > 58)]
    assert (
        clear.why.str.match(r"(?=.*region is north)(?=.*age is high).*usual arm = a").mean() > 0.9
    )
    assert plan.why.str.contains(r"x\d is").mean() < 0.03
    gaps = clear.p_success - advisor.predict(clear[list(new)].assign(arm="a")).p_success
    quoted = clear.why.str.extract(r"by (\d+) points")[0].astype(float)
    assert np.abs(quoted - 100 * gaps).max() < 2
    assert advisor.recommend(new[40:0:-13]).why.equals(plan.why[40:0:-13])

    section = reasons_section(*planned(advisor, new))
    lines = section["rule"]["lines"]
    (when,) = lines.When[lines.Then == "arm = b"]
    assert "region is north" in when
    assert 45 <= float(re.search(r"age is over (\d+)", when)[1]) <= 55
    assert section["rule"]["trial"].is_held_out
    assert int(section["rule"]["kept"][:-1]) >= 95
    chances = section["options"]["table"].set_index("Option").Chance.str[:-1].astype(float)
    assert chances["arm = a"] == pytest.approx(50, abs=5)
    assert chances["arm = b"] < chances["arm = a"] < chances["The plan"]


def test_under_costs_the_driver_is_what_changes_the_best_dose(task_of):
    advisor = fitted(task_of(DOSE + "maximize: y"), doses(500))
    new = pd.DataFrame({"need": [0.9, 0.05, doses(500).need.median()], "level": [0.9, 0.9, 0.1]})
    high, low, middling = advisor.recommend(new).why
    # The best dose is (4 need - 1) / 0.4, and missing it by d loses 0.2 d².
    gain = re.fullmatch(r"need is high, so this beats the usual dose = 2.\d+ by (.*)", high)[1]
    assert float(gain) == pytest.approx(0.2 * 4**2, rel=0.25)
    assert low.startswith("need is low, so doing nothing beats the usual dose")
    assert re.fullmatch(
        r"beats doing nothing by 1.\d; more dose would not repay its cost", middling
    )


@pytest.mark.parametrize(
    ("swap", "most", "expected"),
    [
        ({"max: 10": "max: 4"}, 10, "dose is at its max"),
        (
            {"confounders": "constraints: [dose <= 3 + level]\nconfounders"},
            10,
            "more dose would break dose <= 3 + level",
        ),
        ({}, 4, "more dose may gain, but lacks support"),
    ],
)
def test_what_holds_an_action_is_named(task_of, swap, most, expected):
    advisor = fitted(task_of(DOSE + "maximize: y", swap), doses(500).query(f"dose < {most}"))
    held, free = advisor.recommend(pd.DataFrame({"need": [0.9, 0.4], "level": 0.5})).why
    assert expected in held
    assert expected not in free


def test_under_enough_the_driver_is_what_changes_the_chance(task_of):
    rows = doses(500).eval("y = y - 4 * need * dose + 0.2 * dose ** 2 + 0.5 * dose")
    advisor = fitted(task_of(DOSE + "goal: y > 2\nenough: 0.7"), rows)
    why = advisor.recommend(pd.DataFrame({"need": 0.9, "level": [0.1, 0.7, 0.98]})).why
    assert re.fullmatch(r"level is low, so the usual dose = \S+ would fall short of 70%", why[0])
    assert re.match(r"level is high, so this reaches 70% for \S+ less than the usual", why[1])
    assert why[2].startswith("level is high, so doing nothing reaches 70%")
    figures = reasons_section(*planned(advisor, doses(80, 1)))["rule"]["figures"]
    assert int(figures["Reach enough"][1][:-1]) >= 75
    assert float(figures.Cost[1]) < 1.4 * float(figures.Cost[0])


def test_a_budget_is_named_and_the_rule_keeps_to_it(task_of):
    advisor, new = (
        fitted(task_of(DOSE + "maximize: y"), doses(500)),
        doses(80, 1)[["need", "level"]],
    )
    plan = advisor.recommend(new, budget=60)
    assert plan.why[plan.need > 0.4].str.count("no budget for").eq(1).all()
    assert not plan.why[plan.need < 0.15].str.contains("elsewhere").any()
    judge, plan = planned(advisor, new, budget=60)
    rule, trial = short_rule(judge, plan, ["need", "level"])
    assert rule.actions(judge, new)[0].dose.sum() == pytest.approx(spend(judge, plan, rule))
    assert 30 < spend(judge, plan, rule) <= 60
    assert trial.kept(judge) > 0.7


def test_the_rule_keeps_to_bounds_steps_and_constraints(task_of):
    swap = {"min: 0, max: 10": "min: 0, max: 4 + 5 * level, step: 0.5"}
    task = task_of(DOSE + "maximize: y\nconstraints: [dose <= 7 * need]", swap)
    advisor, new = fitted(task, doses(500)), doses(120, 1)[["need", "level"]]
    judge, plan = planned(advisor, new)
    rule, trial = short_rule(judge, plan, ["need", "level"])
    dose = rule.actions(judge, others := doses(2000, 2)[["need", "level"]])[0].dose.fillna(0)
    assert ((dose % 0.5 == 0) & (dose <= 4 + 5 * others.level) & (dose <= 7 * others.need)).all()
    assert is_plan(task, others, dose.to_frame()).all()
    assert 0.85 < trial.kept(judge) <= 1.01


def test_without_context_and_with_a_variable_called_why(task_of):
    actions = "actions: {arm: {values: [a, b]}, why: {min: 0, max: 1}}\n"
    rows = arms(300).assign(why=np.linspace(0, 1, 300)).eval("y = y - 2 * why")
    advisor = fitted(task_of(actions + "minimize: y\nconfounders: []"), rows)
    plan = advisor.recommend(pd.DataFrame(index=range(2)))
    assert re.match(r"beats arm = a by 0.\d+; why is at its max|.*more why", plan.plan_why[0])
    section = reasons_section(*planned(advisor, pd.DataFrame(index=range(2))))
    assert section["rule"]["lines"].to_numpy().tolist() == [["always", ANY, "100%"]]
    assert re.fullmatch(r"arm = b, why = (1|0.9\d+)", section["rule"]["lines"].Then[0])
    assert not section["rule"]["trial"].is_held_out


def test_rows_with_blanks_get_reasons_and_unserved_rows_none(task, history, new):
    new.loc[0, "income"], new.loc[1, "region"] = np.nan, "moon"
    advisor = auf_bench.fit(task, history, "care")
    why = advisor.recommend(new).why
    assert why.isna().tolist() == [False, True, False, False, False, False]
    assert "income" not in why[0]
    assert advisor.recommend(new[2:]).why.equals(why[2:])
    assert advisor.recommend(new[1:2]).why.isna().all()


def test_a_tree_of_depth_two_is_the_best_one():
    rng = np.random.default_rng(0)
    for _ in range(10):
        passes, values = rng.random((40, 5)) < 0.5, rng.normal(size=(40, 3))
        best = max(
            sum(
                values[(passes[:, root] == side) & (passes[:, test] == end)].sum(axis=0).max()
                for side, test in ((True, left), (False, right))
                for end in (True, False)
            )
            for root, left, right in itertools.product(range(5), repeat=3)
        )
        tree, total = grow(passes, values, 2, 0.0)
        assert total == pytest.approx(best)
        assert values[np.arange(40), choices(tree, passes)].sum() == pytest.approx(best)


def test_amounts_read_as_people_write_them():
    chances = [words.amount(gain, True) for gain in (0.126, 0.01, 0.0042, 0.0003)]
    assert chances == ["13 points", "1 point", "0.4 points", "0.03 points"]
    assert [words.amount(v, False) for v in (12345.0, 99.7, 0.01234)] == ["12,000", "100", "0.012"]
