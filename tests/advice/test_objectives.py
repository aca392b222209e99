"""Costs, quantities, general goals and budgets in advice, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

import auf_bench
from auf_bench.advice import batches, budget
from auf_bench.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GRID = np.linspace(0, 4, 401)
DOSE = "context: [x]\nconfounders: [u]\nactions: {a: {min: 0, max: 4, baseline: 0, cost: a}}\n"


def mean(x, a):
    return (1 + 2 * x) * a - a**2 / 4


def chance(x, a):
    return ndtr((mean(x, a) - 2) / np.hypot(0.5, 0.5))


def table(n=1200, seed=0):
    rng = np.random.default_rng(seed)
    x, u = rng.uniform(0, 1, n), rng.normal(size=n)
    a = np.clip(2 - 0.5 * u + rng.normal(0, 1.3, n), 0, 4)
    return pd.DataFrame({"x": x, "u": u, "a": a, "y": mean(x, a) + u / 2 + rng.normal(0, 0.5, n)})


def fitted(folder, text, history=None, **params):
    (folder / "t.yaml").write_text(text)
    return auf_bench.fit(folder / "t.yaml", table() if history is None else history, **params)


NEW = pd.DataFrame({"x": np.linspace(0.05, 0.95, 24)})
X = NEW["x"].to_numpy()


@pytest.mark.parametrize(
    ("keys", "utility"),
    [
        ("maximize: y", lambda x, a: mean(x, a) - a),
        ("minimize: (y - 3)**2", lambda x, a: -((mean(x, a) - 3) ** 2) - a),
        ("goal: y > 2\nworth: 6", lambda x, a: 6 * chance(x, a) - a),
        ("goal: y * a > 2 * a or y > 50\nworth: 6", lambda x, a: 6 * chance(x, a) * (a > 0) - a),
    ],
)
def test_the_plan_gets_nearly_all_of_the_best_gain(tmp_path, keys, utility):
    plan = fitted(tmp_path, DOSE + keys).recommend(NEW)
    gain = utility(X, plan["a"]) - utility(X, 0)
    assert gain.sum() > 0.97 * (utility(X[:, None], GRID).max(axis=1) - utility(X, 0)).sum()
    assert np.allclose(plan["cost"], plan["a"])
    assert ("p_success" in plan, "expected" in plan) == ("goal" in keys, "goal" not in keys)


def test_enough_takes_the_cheapest_or_says_that_nothing_suffices(tmp_path):
    plan = fitted(tmp_path, DOSE + "goal: y > 2\nenough: 0.7").recommend(NEW)
    least = np.where(chance(X[:, None], GRID) >= 0.7, GRID, np.inf).min(axis=1)
    easy, hopeless = X > 0.45, X < 0.2
    assert np.isinf(least[hopeless]).all()
    assert (plan["p_success"][easy] >= 0.7).all()
    assert np.allclose(plan["a"][easy], least[easy], rtol=0.1)
    assert plan["support"][hopeless].str.startswith("no action on offer gives enough").all()


def test_a_rare_purchase_is_priced_smoothly_and_its_mean_is_covered(tmp_path):
    rng = np.random.default_rng(1)
    price = rng.uniform(10, 60, 6000)
    bought = np.where(rng.random(6000) < expit(-price / 12), "yes", "no")
    history = pd.DataFrame({"price": price, "bought": bought})
    task = "actions: {price: {min: 12, max: 55}}\nconfounders: []\n"
    advisor = fitted(tmp_path, task + 'maximize: (price - 10) * (bought in ["yes"])', history)
    prices = np.linspace(12, 55, 200)
    truth = (prices - 10) * expit(-prices / 12)
    found = advisor.predict(pd.DataFrame({"price": prices}))
    assert ((found["expected_low"] < truth) & (truth < found["expected_high"])).mean() > 0.8
    chosen = advisor.recommend(pd.DataFrame(index=[0]))["price"][0]
    assert np.interp(chosen, prices, truth) > 0.97 * truth.max()


def test_a_goal_on_whole_numbers_counts_whole_numbers(tmp_path):
    history = table().assign(y=lambda rows: rows["y"].round())
    either, span = (
        fitted(tmp_path, DOSE + f"goal: {goal}", history).predict(NEW.assign(a=2.0))["p_success"]
        for goal in ("y in [2, 3]", "2 <= y <= 3")
    )
    assert np.allclose(either, span, atol=0.03)


def test_a_blank_amount_is_read_as_zero_too(tmp_path):
    """The action loses the customers who spend little, so those who remain spend more."""
    rng = np.random.default_rng(0)
    a, spend = rng.integers(0, 2, 1500), rng.uniform(1, 10, 1500)
    history = pd.DataFrame({"a": a, "spend": np.where(spend < 6 * a, np.nan, spend)})
    task = "actions: {a: {values: [0, 1], baseline: 0}}\nconfounders: []\nmaximize: spend\n"
    plans = [
        fitted(tmp_path, task + key, history).recommend(pd.DataFrame(index=[0]))
        for key in ("", "blank_outcome: unrecorded")
    ]
    assert [plan["a"][0] for plan in plans] == [0, 1]


def test_a_variable_keeps_its_name_from_the_plans_columns(tmp_path):
    task = DOSE.replace("[x]", "[cost]").replace("{a:", "{expected:").replace(": a}", ": expected}")
    history = table().rename(columns={"x": "cost", "a": "expected"})
    plan = fitted(tmp_path, task + "maximize: y", history).recommend(NEW.set_axis(["cost"], axis=1))
    assert np.allclose(plan["plan_cost"], plan["expected"])
    assert np.allclose(plan["plan_expected"], mean(plan["cost"], plan["expected"]), atol=0.3)


def test_a_quantity_that_is_undefined_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"`maximize: log\(y\)` is not a finite number in"):
        fitted(tmp_path, DOSE + "maximize: log(y)")


def test_a_condition_that_nothing_comes_near_is_refused(tmp_path):
    with pytest.raises(InputError, match="nothing in the history comes near the goal 'y > 50 or"):
        fitted(tmp_path, DOSE + "goal: y > 50 or y * a < -50")


@pytest.fixture(scope="module")
def doser(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("dose"), DOSE + "maximize: 3 * y")


@pytest.mark.parametrize(("rows", "each"), [(1, 0.7), (24, 0.3), (24, 2.0), (200, 1.0)])
def test_a_budget_is_kept_and_well_spent(doser, rows, each):
    x = np.random.default_rng(0).uniform(0.05, 0.95, rows)
    plan = doser.recommend(pd.DataFrame({"x": x}), budget=rows * each)
    # The gain 3 mean - a is concave, so the best doses have equal slopes.
    doses = np.clip((2 + 6 * x - np.linspace(0, 8, 8000)[:, None]) / 1.5, 0, 4)
    best = doses[(doses.sum(axis=1) <= rows * each).argmax()]
    assert 0.95 * rows * each <= plan["cost"].sum() <= rows * each
    assert (3 * mean(x, plan["a"]) - plan["a"]).sum() > 0.96 * (3 * mean(x, best) - best).sum()


def test_batches_and_the_order_of_rows_do_not_change_a_budgets_plan(doser, monkeypatch):
    monkeypatch.setattr(budget, "_SAMPLE_ROWS", (8, 8))
    whole = doser.recommend(NEW, budget=20)
    monkeypatch.setattr(batches, "_BATCH_ROWS", 5)
    pd.testing.assert_frame_equal(doser.recommend(NEW[::-1], budget=20)[::-1], whole)


def test_a_budget_that_does_not_bind_changes_nothing(doser):
    pd.testing.assert_frame_equal(doser.recommend(NEW, budget=1e6), doser.recommend(NEW))
    assert (doser.recommend(NEW, budget=0)["a"] == 0).all()


def test_equal_rows_share_a_budget_and_costs_that_cannot_be_avoided_count(tmp_path):
    task = DOSE.replace("min: 0, max: 4, baseline: 0", "values: [1, 3]") + "goal: y > 2"
    advisor, new = fitted(tmp_path, task), pd.DataFrame({"x": [0.7] * 9 + [np.nan]})
    assert sorted(advisor.recommend(new, budget=16.5)["a"]) == [1] * 7 + [3] * 3
    with pytest.raises(InputError, match="does not cover the cheapest plan, which costs 10"):
        advisor.recommend(new, budget=9)


def test_what_whole_steps_leave_of_a_budget_is_spent(tmp_path):
    """The chance is S-shaped in the dose, so each row's hull has one long first step."""
    plan = fitted(tmp_path, DOSE + "goal: y > 2").recommend(
        pd.DataFrame({"x": [0.8] * 4}), budget=2
    )
    doses = np.linspace(0, 2, 201)
    assert chance(0.8, plan["a"]).sum() > 0.95 * (chance(0.8, doses) + chance(0.8, 2 - doses)).max()
    assert 1.9 < plan["cost"].sum() <= 2


def test_under_enough_a_budget_brings_as_many_rows_up_to_it_as_it_can(tmp_path):
    advisor = fitted(tmp_path, DOSE + "goal: y > 2\nenough: 0.7")
    needed = advisor.recommend(NEW).query("p_success >= 0.7")["cost"].sort_values().cumsum()
    plan = advisor.recommend(NEW, budget=8)
    assert (plan["p_success"] >= 0.7).sum() == (needed <= 8).sum()
    assert plan["cost"].sum() <= 8


def test_where_nothing_is_enough_a_budget_buys_the_highest_chances(tmp_path):
    history = table().assign(y=lambda t: t["y"] - mean(t["x"], t["a"]) + np.log(0.2 + t["a"]))
    spread, plan = (
        fitted(tmp_path, DOSE + "goal: y > 0.3\n" + keys, history).recommend(NEW, budget=24)
        for keys in ("", "enough: 0.995")
    )
    assert plan["cost"].sum() <= 24
    assert plan["p_success"].mean() > 0.95 * spread["p_success"].mean()


@pytest.mark.parametrize(
    ("task", "method", "amount", "message"),
    [
        (DOSE, "care", 5, "care cannot share out a budget"),
        (DOSE, "care", float("nan"), "must be a number of at least 0"),
        (DOSE.replace(", cost: a", ""), "care", 5, "a budget needs costs"),
    ],
)
def test_a_budget_that_cannot_be_used_is_refused(tmp_path, task, method, amount, message):
    with pytest.raises(InputError, match=message):
        fitted(tmp_path, task + "goal: y > 2", method=method).recommend(NEW, budget=amount)
