"""The gain and its interval, against truths that are worked out by hand or by quadrature."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import auf_bench

pytestmark = pytest.mark.filterwarnings("ignore")
GRID = norm.ppf((np.arange(2000) + 0.5) / 2000)
# Under the plan of `targeted`, y = max(x, 0) + N(0, 2). Without mail, half of all cases succeed.
VALUE = norm.cdf(np.maximum(GRID, 0) / 2**0.5).mean()
BASELINE = {"call]": "call], baseline: skip"}
DOSE = "context: [x]\nactions: {a: {min: -9, max: 9}}\nmaximize: y\nconfounders: [u]\n"


def targeted(table):
    return pd.DataFrame({"a": np.where(table.x > 0, "mail", "skip")})


def dosed(n, seed=0, noise=1.0):
    """y peaks along a = x/2, at a mean of 2."""
    rng = np.random.default_rng(seed)
    x, u, luck, own = rng.normal(size=(4, n))
    a = 0.7 * u + noise * own
    return pd.DataFrame({"x": x, "u": u, "a": a, "y": 2 * np.exp(-((a - x / 2) ** 2)) + u + luck})


def assert_near(found, truth, widest):
    """Within three standard errors, of an interval that says something."""
    width = found.gain_high - found.gain_low
    assert found.support == "ok" and 0 < width < widest
    assert abs(found.gain - truth) < 3 * width / 3.29


def test_gain_over_a_baseline_under_confounding(offers, logged):
    table = logged(6000)
    found = auf_bench.evaluate(offers(swap=BASELINE), table, targeted(table))
    assert_near(found, VALUE - 0.5, 0.06)
    assert found.value == pytest.approx(VALUE, abs=0.025)
    assert found.changed == pytest.approx((table.x > 0).mean())
    blind = auf_bench.evaluate(offers(swap=BASELINE | {"[u]": "[]"}), table, targeted(table))
    assert blind.gain_low > VALUE - 0.5 + 0.05


def test_intervals_cover(offers, logged):
    """Of 20 true 90% intervals, fewer than 15 cover in one case of 90."""
    task, tables = offers(swap=BASELINE), [logged(800, seed) for seed in range(20)]
    found = [auf_bench.evaluate(task, table, targeted(table)) for table in tables]
    assert sum(f.gain_low <= VALUE - 0.5 <= f.gain_high for f in found) >= 15
    errors = [(f.gain_high - f.gain_low) / 3.29 for f in found]
    assert np.mean(errors) < 1.6 * np.std([f.gain for f in found])


def test_blank_cells_are_left_alone(offers, logged):
    table = logged()
    plan = targeted(table).where(table.x > 0, axis=0)
    task = offers(swap=BASELINE)
    assert auf_bench.evaluate(task, table, plan) == auf_bench.evaluate(task, table, targeted(table))
    nothing = auf_bench.evaluate(offers(), table, plan.assign(a=None))
    assert (nothing.gain, nothing.gain_low, nothing.gain_high) == (0, 0, 0)
    assert nothing.value == pytest.approx((table.y >= 0).mean())


def test_repeating_the_logged_actions_gains_nothing(offers, logged, task_of):
    for task, table in ((offers(), logged()), (task_of(DOSE), dosed(1000))):
        assert auf_bench.evaluate(task, table, table[["a"]]).gain == pytest.approx(0, abs=0.01)


def test_peak_of_a_continuous_action_is_not_smoothed_away(task_of):
    table = dosed(6000)
    found = auf_bench.evaluate(task_of(DOSE), table, pd.DataFrame({"a": table.x / 2}))
    assert_near(found, 2 - 2 / (1 + 2 * (0.49 + 1 + 0.25)) ** 0.5, 0.25)


def test_worth_and_costs_set_the_units(offers, logged):
    table = logged(6000)
    priced = {"call]": 'call], baseline: skip, cost: 3 * (a == "mail")'}
    plain = auf_bench.evaluate(offers(swap=priced), table, targeted(table))
    found = auf_bench.evaluate(offers("worth: 50", priced), table, targeted(table))
    assert plain.cost == pytest.approx(3 * (table.x > 0).mean()) and plain.cost_no_action == 0
    assert found.gain == pytest.approx(50 * plain.gain - plain.cost)
    assert found.value == pytest.approx(50 * plain.value - plain.cost)
    assert found.chance_gain == pytest.approx(plain.estimate)


def test_less_of_what_is_minimized_is_a_gain(offers, logged):
    table, swap = logged(4000), BASELINE | {"goal: y >= 0": "minimize: y"}
    assert_near(auf_bench.evaluate(offers(swap=swap), table, targeted(table)), -norm.pdf(0), 0.2)


def test_each_set_of_actions_has_its_own_adjustment(task_of):
    """a works through b, which is a mediator of a, while a confounds b."""
    rng = np.random.default_rng(0)
    u, luck, own = rng.normal(size=(3, 5000))
    a = 1.0 * (rng.random(5000) < expit(u))
    b = a + own
    table = pd.DataFrame({"u": u, "a": a, "b": b, "y": 2 * a + b + u + luck})
    task = task_of(
        "actions: {a: {values: [0, 1]}, b: {min: -2, max: 2}}\nmaximize: y\n"
        "alter: [[a], [b], [a, b]]\ngraph: {a: [u], b: [a], y: [a, b, u]}"
    )
    for a, b, gain in ((1, np.nan, 1.5), (np.nan, 1, 0.5), (0, 0.3, -1.2)):
        plan = pd.DataFrame({"a": a, "b": b}, table.index)
        assert_near(auf_bench.evaluate(task, table, plan), gain, 0.4)


def test_copies_in_a_group_add_no_evidence(offers, logged):
    table = logged(400).assign(g=range(400))
    copies = table.loc[table.index.repeat(8)].reset_index(drop=True)
    few, many = (auf_bench.evaluate(offers("group: g"), t, targeted(t)) for t in (table, copies))
    assert many.gain_high - many.gain_low == pytest.approx(few.gain_high - few.gain_low, rel=0.25)


def test_weights_say_whose_gain_it_is(offers, logged):
    table = logged(6000)
    table["w"] = np.where(table.x > 0, 9.5, 0.5)
    found = auf_bench.evaluate(offers("weight: w", BASELINE), table, targeted(table))
    assert_near(found, 1.9 * (VALUE - 0.5), 0.1)


def test_table_of_counts_is_its_cases(task_of):
    cells = [(x, a, y) for x in "pq" for a in (0, 1) for y in (0, 1)]
    table = pd.DataFrame(cells, columns=[*"xay"]).assign(n=[800, 200, 100, 100, 150, 150, 50, 450])
    task = task_of(
        "context: [x]\nactions: {a: {values: [0, 1], baseline: 0}}\ngoal: y == 1\n"
        "confounders: []\nweight: n"
    )
    found = auf_bench.evaluate(task, table, pd.DataFrame({"a": 1 * (table.x == "q")}))
    assert found.gain == pytest.approx(0.4 * (0.9 - 0.5), abs=0.005)


def test_blank_outcomes_under_each_reading(offers, logged):
    """Mail loses 40% of its outcomes at random."""
    table = logged(6000)
    table.loc[(table.a == "mail") & (np.random.default_rng(1).random(6000) < 0.4), "y"] = np.nan
    miss, unrecorded, both = (
        auf_bench.evaluate(offers(more, BASELINE), table, targeted(table))
        for more in ("blank_outcome: miss", "blank_outcome: unrecorded", "")
    )
    assert_near(unrecorded, VALUE - 0.5, 0.08)
    assert_near(miss, 0.6 * (VALUE - 0.25) - 0.25, 0.08)
    assert both.estimate == (miss.gain, miss.gain_low, unrecorded.gain_high)


def refusal(task, table, plan):
    with pytest.warns(UserWarning, match="no gain can be given"):
        found = auf_bench.evaluate(task, table, pd.DataFrame(plan, table.index))
    assert all(map(math.isnan, found.estimate))
    return found


def test_untried_level_gets_no_figure_but_the_other_rows_do(offers, logged):
    table = logged(4000)
    found = refusal(offers(swap=BASELINE), table, {"a": np.where(table.x > 0, "mail", "call")})
    assert "never or hardly ever" in found.support and math.isnan(found.value)
    assert found.unsupported == pytest.approx(0.5, abs=0.03)
    assert found.supported_gain.mean == pytest.approx(2 * (VALUE - 0.5), abs=0.06)


def test_deterministic_logging_gets_no_figure(offers, logged, task_of):
    table = logged()
    table["a"] = np.where(table.u > 0.5, "mail", "skip")
    assert refusal(offers(), table, {"a": "mail"}).unsupported == pytest.approx(0.69, abs=0.05)
    table = dosed(2000, noise=0.03)
    refusal(task_of(DOSE), table, {"a": table.x / 2})
    refusal(task_of(DOSE), table, {"a": 0.7 * table.u + 0.5})


def test_values_between_or_beyond_the_logged_ones_get_no_figure(task_of):
    table = dosed(2000)
    refusal(task_of(DOSE), table, {"a": 6.0})
    refusal(task_of(DOSE), table[table.a.abs() > 0.5], {"a": 0.0})
    refusal(task_of(DOSE), table.assign(a=table.a.round()), {"a": 0.5})


def test_action_whose_outcomes_were_never_recorded_gets_no_figure(offers, logged):
    table = logged()
    table["y"] = table.y.where(table.a == "skip")
    refusal(offers("blank_outcome: unrecorded", BASELINE), table, targeted(table))


def test_few_rows_or_groups_get_no_figure(offers, logged):
    assert "too few logged rows" in refusal(offers(), logged(40), {"a": "mail"}).support
    table = logged().assign(g=np.arange(2000) % 4)
    assert "too few groups" in refusal(offers("group: g"), table, {"a": "mail"}).support


def test_confounder_between_two_actions_gets_no_figure(task_of):
    table = pd.DataFrame(np.random.default_rng(0).random((300, 4)), columns=[*"amby"])
    task = task_of(
        "actions: {a: {min: 0, max: 1}, b: {min: 0, max: 1}}\ngoal: y >= 0.5\n"
        "graph: {m: [a], b: [m], y: [m, b]}"
    )
    assert "no adjustment set is right" in refusal(task, table, {"a": 0.5, "b": 0.5}).support


def test_agrees_with_inverse_propensity_weighting_on_a_real_trial(task_of, real_table):
    table = pd.read_csv(real_table("hillstrom.csv"))[:20_000]
    task = task_of(
        "context: [recency, mens, womens]\ngoal: visit == 1\nconfounders: []\n"
        "actions: {segment: {values: [No E-Mail, Mens E-Mail, Womens E-Mail]}}"
    )
    plan = pd.DataFrame({"segment": np.where(table.mens == 1, "Mens E-Mail", "Womens E-Mail")})
    plain = table.visit[table.segment == plan.segment].mean() - table.visit.mean()
    assert auf_bench.evaluate(task, table, plan).gain == pytest.approx(plain, abs=0.003)
