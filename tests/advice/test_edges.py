"""Ordinary tables at the edges of what groups, weights, time and blanks have to cope with."""

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SWITCH = "context: [x]\nactions: {a: {values: [0, 1]}}\ngoal: y >= 1\nconfounders: []\n"
NEW = pd.DataFrame({"x": [0.0]})


@pytest.fixture
def rows():
    """A trial in the order of time, whose outcome is only noise so far."""
    rng, n = np.random.default_rng(0), 400
    x, y = rng.normal(size=(2, n))
    return pd.DataFrame({"t": np.arange(n), "x": x, "a": rng.integers(2, size=n), "y": y})


def test_weights_count_by_their_ratios_and_cannot_all_be_zero(task_of, rows):
    task, weights = task_of(SWITCH + "weight: w"), 1 + rows.t % 2
    for scale in (1e-200, 1e200):
        advisor = auf_bench.fit(task, rows.assign(w=scale * weights), "care")
        assert advisor.evidence.data.weights.sum() == pytest.approx(360)
    with pytest.raises(InputError, match="w is 0 in every row"):
        auf_bench.fit(task, rows.assign(w=0))


def test_an_action_whose_outcome_was_never_recorded_is_not_supported(task_of, rows):
    text = SWITCH.replace("values: [0, 1]", "min: 0, max: 10") + "blank_outcome: unrecorded"
    dose = rows.t / 40
    history = rows.assign(a=dose, y=(dose / 4 + rows.y / 2).where(dose <= 5))
    advisor = auf_bench.fit(task_of(text), history)
    assert 4.5 < advisor.recommend(NEW).a[0] <= 5
    assert advisor.predict(NEW.assign(a=9)).support[0] != "ok"


def test_actions_that_were_never_recorded_together_are_refused(task_of, rows):
    task = task_of(SWITCH, {"{a: ": "{b: {min: 0, max: 400}, a: "})
    history = rows.assign(a=rows.a.where(rows.t < 200), b=rows.t.where(rows.t >= 200))
    with pytest.raises(InputError, match="0 of 400 have every action and outcome"):
        auf_bench.fit(task, history)


def test_outcomes_that_only_one_group_recorded_are_learnt_from(task_of, rows):
    site = rows.t % 6
    history = rows.assign(site=site, y=(rows.y + 5).where(site == 0))
    advisor = auf_bench.fit(task_of(SWITCH + "group: site"), history)
    plan = advisor.recommend(NEW)
    assert plan.p_low[0] < 1 / 6 < plan.p_high[0]
    assert plan.support[0] != "ok"


def test_drift_is_followed_where_time_is_a_confounder_too(task_of, rows):
    task = task_of(SWITCH + "time: t", {"confounders: []": "confounders: [t]"})
    advisor = auf_bench.fit(task, rows.assign(y=rows.t / 200 + rows.y / 2))
    assert "a trend in t" in advisor.findings["Drift"]
    assert advisor.recommend(NEW).p_no_action[0] == pytest.approx(0.977, abs=0.04)


def test_a_new_row_without_its_time_is_of_the_present(task_of, rows):
    task = task_of(SWITCH + "time: t", {"[x]": "[x, t]"})
    advisor = auf_bench.fit(task, rows.assign(y=rows.t / 200 + rows.y / 2))
    plan = advisor.recommend(pd.DataFrame({"x": 0.0, "t": [399, np.nan]}))
    assert plan.p_success[1] == plan.p_success[0] > 0.9


def test_a_refusal_of_the_rows_since_a_break_names_the_break(task_of, rows):
    history = rows.assign(a=rows.a.where(rows.t < 230, 1), y=rows.y + 3 * (rows.t >= 250))
    with pytest.raises(InputError, match=r"changed at t 25\d, .* a is 1 in every row"):
        auf_bench.fit(task_of(SWITCH + "time: t"), history)


@pytest.mark.parametrize("key", ["", "time: month", "group: month"])
def test_counts_by_month_are_counts(task_of, key):
    cells = [(m, a, y, 50 + 50 * a * y) for m in range(12) for a in (0, 1) for y in (0, 1)]
    task = task_of(f"{SWITCH}weight: n\n{key}", {"[x]": "[]"})
    advisor = auf_bench.fit(task, pd.DataFrame(cells, columns=["month", "a", "y", "n"]))
    assert advisor.findings["Weights"] == "n counts 3,000 cases"
    plan = advisor.recommend(NEW)
    assert (plan.a[0], plan.p_success[0]) == (1, pytest.approx(2 / 3, abs=0.02))


def test_a_table_of_counts_may_have_an_empty_cell(task_of):
    counts = pd.DataFrame({"a": [0, 0, 1, 1], "y": [0, 1, 0, 1], "n": [900, 0, 900, 100]})
    plan = auf_bench.fit(task_of(SWITCH + "weight: n", {"[x]": "[]"}), counts).recommend(NEW)
    assert (plan.a[0], plan.p_success[0]) == (1, pytest.approx(0.1, abs=0.01))


def test_two_sites_with_an_action_each_prove_nothing(task_of, rows):
    task, luck = task_of(SWITCH + "group: site"), rows.y + 2 * rows.a
    plan = auf_bench.fit(task, rows.assign(site=rows.a, y=luck)).recommend(NEW)
    assert plan.support[0] == "too few groups to tell the effect of a from their luck"
    plan = auf_bench.fit(task, rows.assign(site=rows.t % 2, y=luck)).recommend(NEW)
    assert (plan.a[0], plan.support[0]) == (1, "ok")


def test_the_summary_counts_rows_without_a_group_or_a_time(task_of, rows):
    known = rows.t % 10 > 0
    history = rows.assign(
        site=(rows.t % 7).where(known), t=rows.t.where(known), y=rows.y + 3 * (rows.t > 200)
    )
    findings = auf_bench.fit(task_of(SWITCH + "group: site\ntime: t"), history, "care").findings
    assert findings["Groups"].startswith("7 by site, and rows in none (40);")
    assert findings["Drift"].endswith("rows without t are left out (40)")


def test_a_column_of_ticks_and_blanks_is_refused(task_of, rows):
    task = task_of(SWITCH, {"confounders: []": "confounders: [vip]"})
    with pytest.raises(InputError, match="vip has one value, and blanks"):
        auf_bench.fit(task, rows.assign(vip=np.where(rows.t % 2, "yes", None)))


def test_drift_in_blanks_that_are_misses_is_followed(task_of, rows):
    is_lost = (rows.t >= 300) & (rows.a == 1) & (rows.t % 5 > 0)
    history = rows.assign(y=(1 + 1.5 * rows.a + rows.y).mask(is_lost))
    advisor = auf_bench.fit(task_of(SWITCH + "time: t\nblank_outcome: miss"), history)
    assert "changed at t 300" in advisor.findings["Drift"]
    recent = history[history.t >= 300].assign(a=1)
    assert advisor.predict(recent).p_success.mean() == pytest.approx(0.19, abs=0.08)
