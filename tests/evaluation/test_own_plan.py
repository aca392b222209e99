"""A method's own plan, cross-fitted, in Python and on the page."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import auf_bench

pytestmark = pytest.mark.filterwarnings("ignore")
PRICED = {"call]": 'call], baseline: skip, cost: 1 * (a == "mail")'}


class Memory:
    """Repeats the action of the nearest past case if that succeeded, and else takes the other."""

    def fit(self, task, rows, rng):
        fitted = Memory()
        fitted.rows = rows
        return fitted

    def decide(self, contexts):
        near = self.rows.iloc[
            abs(contexts.x.to_numpy()[:, None] - self.rows.x.to_numpy()).argmin(1)
        ]
        mails = (near.a == "mail") == (near.y >= 0)
        return auf_bench.Decisions(pd.DataFrame({"a": np.where(mails, "mail", "skip")}))


def test_rows_are_planned_by_fits_that_did_not_see_them(offers, logged):
    task, table = offers(), logged(900).assign(y=np.random.default_rng(1).normal(size=900))
    seen = Memory().fit(task, table, None).decide(table).actions
    assert auf_bench.evaluate(task, table, seen).gain > 0.3
    found = auf_bench.evaluate(task, table, method=f"{__name__}:Memory")
    assert abs(found.gain) < 0.08
    # These plans follow noise, so the interval is wider than that of a fixed plan like them.
    fixed = auf_bench.evaluate(task, table, pd.DataFrame({"a": np.resize(["mail", "skip"], 900)}))
    assert 1.1 < (found.gain_high - found.gain) / (fixed.gain_high - fixed.gain) < 1.6


def test_budget_binds_the_plan_and_the_single_action(offers, logged):
    """Mail adds x + 1 to y, so the best fifth of the cases gain far more than a random one."""
    table = logged(1500).round(1)
    table["y"] += table.a == "mail"
    task = offers(swap=PRICED | {"goal: y >= 0": "maximize: 10 * y"})
    found, best = auf_bench.evaluate(task, table, budget=300), 10 * norm.pdf(norm.ppf(0.8)) + 1.8
    assert found.cost == pytest.approx(0.2) and found.single.cost == pytest.approx(0.2)
    assert found.single_actions == ("a = mail for a random 20%",)
    assert (found.gain, found.claimed_gain) == pytest.approx((best, best), abs=0.9)
    assert found.single.gain == pytest.approx(1.8, abs=0.9)


def test_a_given_plan_takes_no_budget_or_method(offers, logged):
    table = logged(100)
    for option in ({"budget": 5}, {"method": "care"}):
        with pytest.raises(auf_bench.InputError, match="a plan was given"):
            auf_bench.evaluate(offers(), table, table[["a"]], **option)


def test_page_shows_the_figures_of_the_command(cli, offers, logged):
    offers(swap=PRICED)
    logged(600).to_csv("table.csv", index=False)
    common = ["task.yaml", "--data", "table.csv", "--method", "care"]
    logged(5).to_csv("new.csv", index=False)
    cli("recommend", *common, "--for", "new.csv", "--out", "plan.csv", "--report", "page.html")
    page = re.sub(r"(<[^>]*>|\s)+", " ", Path("page.html").read_text(encoding="utf-8"))
    printed = cli("evaluate", *common).out
    claimed = re.search(r"Claimed gain: +(\S+)", printed)[1]
    plan, single = re.findall(r"hecked gain: +(\S+) points \(90% interval (.*)\)", printed)
    assert f"s plan {claimed} {' '.join(plan)} " in page
    assert f"for everybody {' '.join(single)} " in page
