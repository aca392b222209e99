"""`recommend --stage`: asking again when the next reading is in."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm, qmc

import auf_bench
from auf_bench import InputError
from auf_bench.advice.history.series import history_rows
from auf_bench.tables.cells import Reading
from auf_bench.tables.sources import from_frame

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

TWO = """
graph: {a: [x], m: [a], b: [a], y: [m, b]}
actions: {a: {min: -3, max: 3}, b: {min: -4, max: 4}}
stages: [{see: [x], alter: [[a]]}, {see: [m], alter: [[b]]}]
goal: [0.5 <= y <= 1.5]
"""
ROUNDS = """
graph: {y: [z, prev(y)]}
context: []
actions: {z: {min: -3, max: 3}}
rounds: 3
goal: [0.4 <= y <= 0.6]
"""


def two_stages(n=400):
    """Past b kept within 1 of -a, so what is supported at stage 2 depends on stage 1."""
    rng = np.random.default_rng(0)
    x, a = rng.uniform(-1, 1, n), rng.uniform(-2, 2, n)
    m, b = a + rng.normal(0, 1, n), rng.uniform(-1, 1, n) - a
    return pd.DataFrame({"x": x, "a": a, "m": m, "b": b, "y": m + b + rng.normal(0, 0.3, n)})


def series(n=300):
    rng, y = np.random.default_rng(0), [0.0]
    for z in (zs := rng.uniform(-2, 2, n)):
        y.append(z + 0.5 * y[-1] + rng.normal(0, 0.2))
    return pd.DataFrame({"z": zs, "y": y[1:]})


def test_cme_chain_keeps_each_stage_to_the_support_and_its_chances_hold(task_of, tmp_path):
    advisor = auf_bench.fit(task_of(TWO), two_stages(), nonlinear=False, noise="constant")
    advisor.save(tmp_path / "two.model")
    first = advisor.recommend(pd.DataFrame({"x": [0.0]}))
    # The support holds a + b within about 1, so b cannot undo every m. If it could, 90% succeed.
    planned, (own, noise) = first["a"][0], qmc.Sobol(2, rng=0).random(256).T
    a = 4 * own - 2 if np.isnan(planned) else planned
    reached = pd.DataFrame({"x": 0.0, "a": planned, "m": a + norm.ppf(noise)})
    second = advisor.recommend(reached, stage=2)
    miss = second["m"] + np.where(second["b"].isna(), -a, second["b"]) - 1
    spread = np.where(second["b"].isna(), np.sqrt(0.09 + 1 / 3), 0.3)
    achieved = np.mean(norm.cdf((0.5 - miss) / spread) - norm.cdf((-0.5 - miss) / spread))
    assert first["p_success"][0] == pytest.approx(achieved, abs=0.05)
    assert achieved < 0.8
    new = pd.DataFrame({"x": 0.0, "a": [1, -1, 1, np.nan], "m": [2, 0, 0, 1]})
    plan = advisor.recommend(new, stage=2)
    assert plan["b"][:2].tolist() == pytest.approx([-1, 1], abs=0.15)
    assert list(plan["support"][:2]) == ["ok", "ok"]
    assert plan["p_success"][:2].tolist() == pytest.approx([0.904] * 2, abs=0.04)
    assert plan["b"][2] < 0.4  # 1 is wanted, but never followed a = 1
    assert plan["p_success"].notna().all()
    beyond = advisor.recommend(new[2:3], stage=2, extrapolate=True)
    assert beyond["b"][2] == pytest.approx(1, abs=0.15)
    assert beyond["support"][2] == "similar cases never got these actions"
    loaded = auf_bench.load_model(tmp_path / "two.model")
    pd.testing.assert_frame_equal(loaded.recommend(new, stage=2), plan)
    guess = advisor.predict(new[:1].assign(b=-1.5), stage=2)
    assert guess["p_success"][0] == pytest.approx(0.5, abs=0.1)


def test_an_unseen_earlier_action_counts_as_its_expectation_not_as_a_draw(task_of):
    support = auf_bench.fit(task_of(TWO), two_stages(), "msr").at(2).planners[0].support
    m = np.linspace(-1, 1, 9)
    filled = support.filled(pd.DataFrame({"x": 0.0, "m": m, "a": np.nan}))["a"]
    assert np.diff(filled) == pytest.approx(np.diff(m) * 4 / 7, rel=0.1)  # Var a / Var m


def test_a_plan_with_the_next_reading_added_is_the_next_stages_input(cli, task_of, tmp_path):
    task_of(TWO)
    two_stages().to_csv(history := tmp_path / "history.csv", index=False)
    (new := tmp_path / "new.csv").write_text("case,x\nA,0.2\nB,-0.4\nC,0\n")

    def recommend(*more):
        files = "--data", history, "--for", new, "--out", tmp_path / "plan.csv"
        return cli("recommend", tmp_path / "task.yaml", *files, "--method", "msr", *more)

    assert "1 of 2: sets a" in recommend().out
    first = pd.read_csv(tmp_path / "plan.csv")
    assert "ok" not in set(first["support"])  # msr does not keep its later actions to the support
    assert "stage 2 needs the columns m, a" in recommend("--stage", 2).err
    first.assign(a=[0, 0, 40], m=[0.5, 1.5, 0]).to_csv(new, index=False)
    assert recommend("--stage", 2, "--report", tmp_path / "page.html").status == 0
    plan = pd.read_csv(tmp_path / "plan.csv")
    assert plan["b"][:2].tolist() == pytest.approx([0.5, -0.5], abs=0.1)
    assert plan["support"][0] == "ok"
    assert plan["support"][2].startswith("a is far outside the history")
    assert list(plan["p_success_stage1"]) == list(first["p_success"])
    assert "only a task of one stage" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "there is no stage 3: the task has stages 1 to 2" in recommend("--stage", 3).err
    assert "a budget is for one decision" in recommend("--budget", 5).err


def test_a_model_that_fails_on_held_out_rows_at_a_later_stage_leaves_no_row_ok(task_of):
    rows = two_stages(1000)
    rows["y"] = (
        1 + 0.3 * rows["m"] + np.where(np.abs(rows["b"]) < 0.8, 3, 0) * (rows.index % 2 - 0.5)
    )
    advisor = auf_bench.fit(task_of(TWO), rows, "msr")
    plan = advisor.recommend(pd.DataFrame({"x": [0.0], "a": 0.0, "m": 0.5}), stage=2)
    assert plan["support"][0] == "the chances were wrong on similar held-out cases"
    assert advisor.at(1).calibration.is_off


def test_an_action_that_was_watched_is_told_from_one_that_was_set():
    trader = auf_bench.load_benchmark("trader")
    advisor = auf_bench.fit(trader, trader.sample(3000, np.random.default_rng(0)), "inp")
    new = pd.DataFrame({"V2": [np.nan, 1, 1], "V3": np.nan, "V3_seen": 1})
    with pytest.raises(InputError, match="V2 holds only what was set, and V2_seen what was seen"):
        advisor.recommend(new, stage=3)
    plan = advisor.recommend(new.assign(V2_seen=[1, np.nan, 0]), stage=3)
    assert list(plan["V4"][:2]) == [0, 1]  # a V2 of 1 speaks for V1 = 1 only if it came by itself
    assert plan["support"][2] == "V2 was set to one value, and seen at another"


def test_a_later_round_makes_up_for_the_earlier_ones(task_of):
    advisor = auf_bench.fit(task_of(ROUNDS), series(), "farmur", reading={"missing": ["y=-9"]})
    assert "z@1" in advisor.recommend(pd.DataFrame({"prev(y)": [0.0]}))
    plan = advisor.recommend(pd.DataFrame({"y@1": [1.0, -9], "y@2": 0.4}), stage=3)
    assert plan["z@3"][0] == pytest.approx(1.5 - 1.4 - 0.2, abs=0.05)
    assert plan["support"][1] == "y@1 is blank"


def test_each_row_of_a_series_follows_the_one_before_it_in_its_group_and_time(task_of):
    task = task_of(ROUNDS + "group: site\ntime: week\n")
    weeks = [3, 1, 2, 2, 1, 6, 7, 3]
    table = pd.DataFrame({"site": list("AABABAAB"), "week": weeks, "z": 0.0, "y": np.arange(8.0)})
    rows = history_rows(from_frame(table, "history"), task, Reading())
    pairs = sorted(zip(rows.frame["prev(y)"], rows.frame["y"], strict=True))
    assert pairs == [(1, 3), (2, 7), (3, 0), (4, 2), (5, 6)]
    assert list(rows.labels("site")) == [0, 0, 0, 1, 1]
    with pytest.raises(InputError, match="is the time of two rounds"):
        history_rows(from_frame(table.assign(site="A"), "history"), task, Reading())


def test_what_cannot_be_planned_is_refused(task_of, task, history, new):
    with pytest.raises(InputError, match="there is no stage 2: the task has one stage"):
        auf_bench.fit(task, history, "care").recommend(new, stage=2)
    with pytest.raises(InputError, match=r"care cannot honour `stages`. Methods that can: .*msr"):
        auf_bench.fit(task_of(TWO), two_stages(), "care")
