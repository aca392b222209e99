"""One small experiment in three kinds of unit: its tables, report and gate."""

from pathlib import Path

import pandas as pd
import pytest

import auf_bench
from auf_bench.api.reports import check
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import load_results

WORLD = """\
variables: {x: 'uniform(0, 1)', a: 'uniform(0, 1)', y: 'a - uniform(0, 1)'}
context: [x]
"""
# Setting a succeeds with probability a, and y has the mean a - 1/2.
ASKED = {
    "chance": "actions: {a: {min: 0, max: 1}}\ngoal: [y >= 0]",
    "money": "actions: {a: {min: 0, max: 1, baseline: 0, cost: 1e4 * a ** 2}}\nmaximize: 1e4 * y",
    "floor": "actions: {a: {min: 0, max: 1, baseline: 0, cost: a}}\ngoal: [y >= 0]\nenough: 0.8",
    "charged": "actions: {a: {min: 0, max: 1, cost: a}}\ngoal: [y >= 0]",
}
PLUGIN = """\
import numpy as np, pandas as pd
from auf_bench import Decisions

class Fixed:
    honours = ["maximize", "enough", "cost"]

    def __init__(self, a):
        self.a = a

    def fit(self, task, rows, rng):
        return self

    def decide(self, contexts):
        said = np.full(len(contexts), 1e4 * ((self.a or 0) - 0.5) + 500)
        actions = pd.DataFrame({"a": [self.a] * len(contexts)})
        return Decisions(actions, expected=said, expected_low=said - 900, expected_high=said)
"""
SPEC = """\
benchmarks: [chance.yaml, money.yaml, floor.yaml, charged.yaml]
methods:
  - {name: fixed_level:Fixed, label: low, params: {a: 0.4}}
  - {name: fixed_level:Fixed, label: high, params: {a: 1.0}}
  - {name: fixed_level:Fixed, label: idle, params: {a: null}, benchmarks: [money, charged]}
  - no-action
seeds: 2
n_train: 20
contexts: 4
draws: 5000
figures: [regret, calibration]
"""


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objectives")
    for name, asked in ASKED.items():
        (folder / f"{name}.yaml").write_text(WORLD + asked)
    (folder / "fixed_level.py").write_text(PLUGIN)
    (folder / "e.yaml").write_text(SPEC)
    auf_bench.run(folder / "e.yaml", out=folder / "out", jobs=1)
    return folder / "out"


def test_the_measures_follow_the_objective(out):
    means = load_results(out).cells.groupby(["benchmark", "method"]).mean(numeric_only=True)
    money, floor = means.loc["money", "low"], means.loc["floor", "low"]
    assert money[["expected", "cost", "value"]].tolist() == pytest.approx(
        [-1e3, 1600, -2600], abs=50
    )
    assert money[["regret", "expected_error"]].tolist() == pytest.approx([100, 500], abs=50)
    assert (money["expected_coverage"], pd.isna(money["success"])) == (1, True)
    assert floor[["cost", "shortfall", "regret"]].tolist() == pytest.approx([0.4] * 3, abs=0.01)
    assert means.loc["floor", "high"]["regret"] == pytest.approx(0.2, abs=0.01)


def test_only_no_action_may_take_past_practice_where_it_is_charged(out):
    cells = load_results(out).cells.set_index(["benchmark", "method"]).sort_index()
    assert cells.loc[("charged", "idle"), "error"].str.contains("not on offer").all()
    assert (cells.loc[("money", "idle"), "status"] == "ok").all()
    assert cells.loc[("charged", "no-action"), "cost"].tolist() == pytest.approx(
        [0.5] * 2, abs=0.01
    )


def test_the_ranking_averages_shares_and_not_units(out):
    ranks = Summary(load_results(out)).ranking.set_index("method")
    assert ranks.loc["no-action", ["regret", "regret_margin"]].tolist() == pytest.approx([1, 0])
    assert ranks["regret"]["low"] == pytest.approx((1.2 + 0.04 + 0.5 + 1.2) / 4, abs=0.02)
    assert ranks["regret"]["high"] == pytest.approx((0 + 1 + 0.25 + 0) / 4, abs=0.02)
    assert pd.isna(ranks["place"]["idle"])


def test_every_format_says_what_the_value_is(out):
    for name in ("summary.md", "summary.tex", "report.html"):
        text = (out / name).read_text(encoding="utf-8")
        for words in (
            "E[1e4 * y]" if "html" in name else "Objectives",
            "Share of the best gain",
            "Expected quantity",
        ):
            assert words in text
    assert pd.read_csv(out / "summary.csv")["missing"].sum() == 0


@pytest.mark.parametrize(("rise", "faults"), [(20, 0), (30, 1)])
def test_the_gates_tolerance_is_a_share_of_the_best_gain(out, rise, faults):
    cells = pd.read_csv(out / "results.csv").query("method != 'idle'")
    for folder, change in (("now", 0), ("before", rise)):
        moved = change * ((cells["benchmark"] == "money") & (cells["method"] == "low"))
        Path(folder).mkdir()
        edited = cells.assign(value=cells["value"] + moved, regret=cells["regret"] - moved)
        edited.to_csv(f"{folder}/results.csv", index=False)
    found = check("now", "before").faults
    assert len(found) == faults
    assert all("low on money with n_train 20: value fell by 30" in fault for fault in found)


def test_a_reference_of_format_1_is_compared_where_the_objective_is_the_same(out):
    cells = pd.read_csv(out / "results.csv").query("benchmark in ['chance', 'floor']")
    for folder in ("now", "old"):
        Path(folder).mkdir()
    cells.to_csv("now/results.csv", index=False)
    old = cells.loc[:, :"warnings"].assign(regret=cells["oracle"] - cells["success"])
    old.to_csv("old/results.csv", index=False)
    verdict = check("now", "old")
    assert verdict.pairs == 6
    assert [f.partition(":")[0] for f in verdict.faults] == [
        "another objective than the reference's"
    ] * 3
