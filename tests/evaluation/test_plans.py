"""A given plan as a file or a DataFrame, and how its rows pair up with the table's."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def table(logged):
    return logged(800).round(3).assign(id=[f"c{i}" for i in range(800)])


@pytest.fixture
def plan(table):
    return pd.DataFrame({"a": np.where(table.x > 0, "mail", None)})


@pytest.fixture
def run(cli, offers, table):
    def evaluate(plan):
        if not isinstance(plan, str):
            plan.to_csv("plan.csv", index=False)
        else:
            Path("plan.csv").write_text(plan, encoding="utf-8")
        return cli("evaluate", "task.yaml", "--data", "table.csv", "--plan", "plan.csv")

    offers()
    table.to_csv("table.csv", index=False)
    return evaluate


def test_command_prints_what_python_returns(run, offers, table, plan):
    found, done = auf_bench.evaluate(offers(), table, plan), run(plan)
    gain, low, high = (f"{100 * figure:+.1f}" for figure in found.estimate)
    assert done.status == 0 and f"{gain} points (90% interval {low} to {high})" in done.out


@pytest.mark.parametrize("blank", ["", "NA"])
def test_rows_that_are_left_alone_may_be_empty_lines(run, plan, blank):
    assert run("\n".join(["a", *plan.a.fillna(blank)]) + "\n").out == run(plan).out


def test_spare_empty_line_among_such_rows_is_refused(run, plan):
    done = run("\n".join(["a", "", *plan.a.fillna("")[:-1], "", ""]))
    assert done.status == 2 and "has 801 rows, but table.csv has 800" in done.err


def test_plan_that_recommend_wrote_is_read_by_its_own_columns(run, cli, table):
    files = ["--data", "table.csv", "--for", "table.csv", "--out", "written.csv"]
    assert cli("recommend", "task.yaml", *files, "--method", "care").status == 0
    written = pd.read_csv("written.csv")
    assert (written.a_current == table.a).all() and (written.a != table.a).any()
    done = run(Path("written.csv").read_text(encoding="utf-8"))
    assert done.out == run(written[["a"]]).out and "the gain is too high" in done.err


def test_plan_follows_rows_that_are_dropped_or_moved(offers, table, plan):
    task, void = offers("weight: w"), np.arange(800) % 5 == 0
    table["w"] = np.where(np.arange(800) % 7 == 0, 0, 1.5)
    table.loc[void, ["a", "y"]] = np.nan
    kept = table[~void & (table.w > 0)].sample(frac=1, random_state=0)
    found = auf_bench.evaluate(task, table, plan)
    assert found.gain > 0 and found == auf_bench.evaluate(task, kept, plan.loc[kept.index])


def test_mismatches_are_refused(run, table, plan):
    for wrong, message in (
        (plan[1:], "plan.csv has 799 rows, but table.csv has 800"),
        (plan.assign(x=-table.x), f"row 2, column 'x': '{-table.x[0]}' is '{table.x[0]}' in"),
        (plan.assign(id=table.id)[::-1], "row 2, column 'id': 'c799' is 'c0' in row 2 of table"),
        (plan.assign(a_current=table.a).sort_values("a_current"), "in the same order"),
        (plan.fillna("mial"), "'mial' is not one of its values (skip, mail, call)"),
        (plan.rename(columns={"a": "b"}), "unknown column 'a'"),
    ):
        done = run(wrong)
        assert done.status == 2 and message in done.err and not done.out


def test_rounded_context_and_other_columns_are_no_mismatch(run, table, plan):
    assert run(plan.assign(x=table.x.round(2), y=0.5, note="ok")).out == run(plan).out


def test_index_in_another_order_is_refused(offers, table, plan):
    with pytest.raises(auf_bench.InputError, match=r"plan\.loc\[table\.index\]"):
        auf_bench.evaluate(offers(), table, plan[::-1])
