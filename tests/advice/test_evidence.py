"""Groups, weights, time and blanks: what a history is evidence of."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import auf_bench
from auf_bench import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

DIAL = "context: [x]\nactions: {a: {min: -2, max: 2}}\ngoal: y >= 1\nconfounders: []\n"
SWITCH = "context: [x]\nactions: {a: {values: [0, 1]}}\ngoal: y == 1\nconfounders: []\n"
NEW = pd.DataFrame({"x": [-0.5, 0.0, 0.5]})


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def plants(rng, effect=0.0):
    """40 plants, each with one setting and luck of its own."""
    plant = np.repeat(np.arange(40), 15)
    x, a = rng.normal(size=600), rng.uniform(-2, 2, 40)[plant]
    y = 0.7 + effect * a + 0.4 * x + rng.normal(0, 0.8, 40)[plant] + rng.normal(0, 0.5, 600)
    return pd.DataFrame({"plant": plant, "x": x, "a": a, "y": y})


def trial(rng, n, chance):
    x, a = rng.normal(size=n), 1.0 * rng.integers(2, size=n)
    return pd.DataFrame({"x": x, "a": a, "y": 1.0 * (rng.random(n) < chance(x, a))})


def widths(plan):
    return (plan["p_high"] - plan["p_low"]).to_numpy()


@pytest.mark.parametrize(
    ("key", "dropped", "said"),
    [
        ("group: plant", [], "40 by plant;"),
        ("", [], "found 40 by plant, within which a never varies"),
        ("", ["plant"], "found 40 by the exact value of a"),
    ],
)
def test_groups_are_found_and_count_as_one_piece_of_luck_each(task_of, rng, key, dropped, said):
    advisor = auf_bench.fit(task_of(DIAL + key), plants(rng).drop(columns=dropped))
    assert advisor.findings["Groups"].startswith(said)
    assert advisor.evidence.correlation == pytest.approx(0.64 / 0.89, abs=0.15)
    found = advisor.predict(NEW.assign(a=1.5))
    truth = norm.sf(1, 0.7 + 0.4 * NEW["x"], np.sqrt(0.89))
    assert ((found["p_low"] < truth) & (truth < found["p_high"])).all()
    assert widths(found).min() > 0.18  # 600 independent rows would give 0.1


def test_luck_is_seldom_sold_as_a_gain(task_of):
    task, claimed = task_of(DIAL), []
    for seed in range(8):
        plan = auf_bench.fit(task, plants(np.random.default_rng(seed))).recommend(NEW)
        claimed += (plan["p_success"] - plan["p_no_action"])[plan["support"] == "ok"].tolist()
    assert len(claimed) > 10 and np.mean(claimed) < 0.04


def test_a_recoded_action_and_mere_rounding_are_no_groups(task_of, rng):
    rows = trial(rng, 500, lambda x, a: 0.3 + 0.2 * a)
    assert not auf_bench.fit(task_of(SWITCH), rows.assign(arm=rows["a"].map(str)), "care").findings
    rows["a"] = rng.uniform(-2, 2, 500).round(1)
    rows["y"] = rows["a"] + rng.normal(size=500)
    assert not auf_bench.fit(task_of(DIAL), rows, "care").findings


def test_copies_are_not_more_evidence(task_of, rng):
    rows = trial(rng, 300, lambda x, a: expit(x + a))
    once, often = (
        auf_bench.fit(task_of(SWITCH), pd.concat([rows] * k)).predict(NEW.assign(a=1))
        for k in (1, 5)
    )
    np.testing.assert_allclose(often["p_success"], once["p_success"], atol=0.03)
    np.testing.assert_allclose(widths(often), widths(once), rtol=0.35)


def test_a_table_of_counts_equals_its_cases(task_of):
    table = pd.DataFrame(
        {"x": [0] * 4 + [1] * 4, "a": [0, 0, 1, 1] * 2, "y": [0, 1] * 4},
    ).assign(n=[900, 100, 750, 250, 800, 200, 850, 150])
    new = pd.DataFrame({"x": [0, 1]})
    cases = auf_bench.fit(
        task_of(SWITCH), table.loc[table.index.repeat(table["n"]), ["x", "a", "y"]]
    )
    counted = auf_bench.fit(task_of(SWITCH + "weight: n"), table)
    pd.testing.assert_frame_equal(counted.recommend(new), cases.recommend(new))
    assert counted.predict(new.assign(a=1))["p_success"][0] == pytest.approx(0.25, abs=0.03)


@pytest.mark.parametrize("method", ["cme-chain", "care"])
def test_survey_weights_undo_the_sampling_and_add_no_evidence(task_of, rng, method):
    rows = trial(rng, 4000, lambda x, a: 0.5 + 0 * x)
    rows["w"] = np.where(rows["y"] == 1, 3000.0, 1000.0)
    rows = rows[rng.random(4000) < 1000 / rows["w"]]
    found = auf_bench.fit(task_of(SWITCH + "weight: w"), rows, method).predict(NEW.assign(a=1))
    np.testing.assert_allclose(found["p_success"], 0.5, atol=0.05)
    assert method == "care" or widths(found).min() > 0.04


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("weight: w", {"w": -1.0}, "row 0, column 'w': '-1.*is no number of cases"),
        ("time: w", {"w": "soon"}, "`time` has to be a number or a date"),
        ("group: site", {}, "unknown column 'site'"),
        ("time: a", {}, "a is an action or an outcome"),
        ("", {"x": np.nan}, "x is blank in every row"),
    ],
)
def test_refusals(task_of, rng, key, change, message):
    with pytest.raises(InputError, match=message):
        auf_bench.fit(task_of(DIAL + key), plants(rng).assign(**change), "care")


def weekly(rng, slope, level=lambda week: 0):
    week, x, a = 1.0 * rng.integers(60, size=900), rng.normal(size=900), rng.uniform(-2, 2, 900)
    y = level(week) + slope(week) * a + 0.4 * x + rng.normal(0, 0.8, 900)
    return pd.DataFrame({"week": week, "x": x, "a": a, "y": y})


@pytest.mark.parametrize("method", ["cme-chain", "care"])
def test_after_a_reversal_it_follows_the_present(task_of, rng, method):
    rows = weekly(rng, lambda week: np.where(week < 45, 0.7, -0.7))
    advisor = auf_bench.fit(task_of(DIAL + "time: week"), rows, method)
    assert advisor.findings["Drift"].startswith("outcomes changed at week 45,")
    assert (advisor.recommend(NEW)["a"] < -1.5).all()


def test_a_trend_is_followed_to_the_present(task_of, rng):
    rows = weekly(rng, lambda week: 0.5, level=lambda week: week / 40)
    advisor = auf_bench.fit(task_of(DIAL + "time: week"), rows)
    assert advisor.findings["Drift"] == "a trend in week is followed to the present"
    truth = norm.sf(1, 59 / 40 + 0.4 * NEW["x"], 0.8)
    np.testing.assert_allclose(advisor.predict(NEW.assign(a=0))["p_success"], truth, atol=0.05)


def test_a_steady_history_is_seldom_cut(task_of):
    task = task_of(DIAL + "time: week")
    tables = (weekly(np.random.default_rng(seed), lambda week: 0.5) for seed in range(20))
    assert (
        sum(len(auf_bench.fit(task, rows, "no-action").evidence.data) < 900 for rows in tables) <= 1
    )


def test_a_future_date_gets_its_season(task_of, rng):
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(3 * 365, size=900), "D")
    a, summer = rng.uniform(-2, 2, 900), -np.cos(2 * np.pi * days.dayofyear / 365)
    rows = pd.DataFrame({"x": days, "a": a, "y": 0.6 * summer * a + rng.normal(0, 0.5, 900)})
    plan = auf_bench.fit(task_of(DIAL), rows).recommend(
        pd.DataFrame({"x": ["2024-01-10", "2024-07-01"]})
    )
    assert plan["a"][0] < -1.5 < 1.5 < plan["a"][1]
    np.testing.assert_allclose(plan["p_success"], norm.sf(1, 1.2, 0.5), atol=0.15)


def test_a_context_that_is_blank_after_failures_does_not_flatter_the_action(task_of, rng):
    rows = trial(rng, 2500, lambda x, a: expit(0.4 * x - 0.6 * a))
    rows["x"] = rows["x"].mask((rows["a"] > rows["y"]) & (rng.random(2500) < 0.7))
    advisor = auf_bench.fit(task_of(SWITCH), rows)
    assert (advisor.recommend(NEW)["a"] == 0).all()
    found = advisor.predict(NEW.assign(a=1))["p_success"]
    np.testing.assert_allclose(found, expit(0.4 * NEW["x"] - 0.6), atol=0.05)


@pytest.mark.parametrize("reading", ["miss", "unrecorded", None])
def test_readings_of_a_blank_outcome(task_of, rng, reading):
    x, a = rng.normal(size=800), rng.uniform(-2, 2, 800)
    y = 0.8 + 0.6 * a + rng.normal(0, 0.5, 800)
    rows = pd.DataFrame({"x": x, "a": a, "y": np.where(rng.random(800) < 0.9 * (a > 1), np.nan, y)})
    advisor = auf_bench.fit(task_of(DIAL + f"blank_outcome: {reading}" * bool(reading)), rows)
    plan, hot = advisor.recommend(NEW), advisor.predict(NEW.assign(a=1.8))
    assert (plan["a"] > 1.5).all() if reading == "unrecorded" else plan["a"].between(0.5, 1).all()
    assert (hot["p_low"] < 0.12).all() == (reading != "unrecorded")
    assert (hot["p_high"] > 0.95).all() == (reading != "miss")
    assert ("smaller gain of the two readings" in advisor.findings["Blank outcomes"]) == (
        not reading
    )


def test_a_new_row_with_a_blank_is_served_with_a_wider_interval(task_of, rng):
    rows = weekly(rng, lambda week: 0.5)
    advisor, new = auf_bench.fit(task_of(DIAL), rows), pd.DataFrame({"x": [0, np.nan]})
    plan = advisor.recommend(new)
    assert plan["a"][1] > 1.8 and widths(plan)[1] > 2 * widths(plan)[0]
    assert plan["p_success"][1] == pytest.approx(0.5, abs=0.07)
    pd.testing.assert_frame_equal(advisor.recommend(new[1:]), plan[1:])


def test_row_order_changes_nothing(task_of, rng):
    rows = plants(rng, 0.5).assign(week=1.0 * rng.integers(9, size=600), w=rng.uniform(1, 2, 600))
    rows = rows.assign(x=rows["x"].round().mask(rng.random(600) < 0.1))
    task = task_of(DIAL + "time: week\nweight: w")
    first, second = (
        auf_bench.fit(task, t).recommend(NEW) for t in (rows, rows.sample(frac=1, random_state=0))
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_the_heaps_of_a_capped_action_are_no_groups(task_of):
    rng = np.random.default_rng(0)
    a = rng.normal(0, 1, 600).clip(-1.4, 1.4)
    rows = pd.DataFrame({"a": a, "y": (a == 1.4) + rng.normal(0, 0.3, 600)})
    task = task_of("actions: {a: {min: -1, max: 1}}\ngoal: y > 0\nconfounders: []")
    assert "Groups" not in auf_bench.fit(task, rows, "care").findings
