"""Plans, refusals and unserved rows, through the command and on DataFrames."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench import InputError
from auf_bench.advice import batches
from auf_bench.advice.checks import check_history
from auf_bench.methods.registry import BUILT_IN
from auf_bench.specs.builtin import built_in
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import typed_rows
from auf_bench.tables.sources import from_frame

ADDED = ["rate", "plan", "p_success", "p_low", "p_high", "p_no_action", "why", "support"]
ROW_BOUNDS = {"min: 3, max: 18": "min: sqrt(floor), max: cap", "income]": "income, floor, cap]"}


def plan_for(task, history, new, method="care"):
    return auf_bench.fit(task, history, method).recommend(new)


def test_plan_file_and_summary(recommend, task, history, new):
    new.assign(rate=1.5).to_csv("new.csv", index=False)
    result = recommend()
    plan = pd.read_csv("plan.csv")
    assert (result.status, result.err) == (0, "")
    assert list(plan) == ["region", "income", "rate_current", *ADDED]
    gain = 100 * (plan["p_success"] - plan["p_no_action"]).mean()
    for text in ("200 of 200", "region, income, stability", f"{gain:+.1f} points", "0 rows"):
        assert text in result.out
    pd.testing.assert_frame_equal(
        plan[ADDED], plan_for(task, history, new)[ADDED], check_dtype=False
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", BUILT_IN)
def test_every_method(method, task, history, new):
    takes_blanks = method not in ("no-action", "gmur", "farmur", "inp")
    new.loc[0, "region"], new.loc[2, "income"] = "moon", np.nan if takes_blanks else 4e4
    plan = plan_for(task, history, new[:3], method)
    assert plan["support"][0] == "region is a category not in the history"
    assert plan.iloc[0, 2:-1].isna().all()
    assert plan["rate"][1:].between(3, 18).all() == (method != "no-action")
    assert ("score" in plan) == (method in ("cme", "cme-single"))
    if method != "inp":  # whose chance holds only for its own actions, and they may be moved
        has_chances = takes_blanks and "score" not in plan
        assert plan["p_success"][1:].notna().all() == has_chances


def test_unserved_rows_leave_the_others_alone(task, history, new):
    odd = pd.DataFrame({"region": ["moon", "north"], "income": [4e4, 9e5]})
    plan = plan_for(task, history, pd.concat([odd, new]))
    assert [text.split(" (")[0] for text in plan["support"][:2]] == [
        "region is a category not in the history",
        "income is far outside the history",
    ]
    assert plan[ADDED[:-1]][:2].isna().all(axis=None)
    pd.testing.assert_frame_equal(plan[2:], plan_for(task, history, new), check_dtype=False)


@pytest.mark.parametrize("rows", [0, 2])
def test_nothing_to_serve(rows, task, history, new):
    plan = plan_for(task, history, new[:rows].assign(region="moon"))
    assert list(plan) == ["region", "income", *ADDED]
    assert len(plan) == rows and plan["rate"].isna().all()


def test_fraction_and_odd_combination_are_not_served(task_of, history):
    task = task_of(swap={"income]": "income, share, spend]"})
    noise = np.random.default_rng(1).normal(0, 300, 200)
    history = history.assign(share=np.linspace(3, 18, 200), spend=history["income"] + noise)
    new = pd.DataFrame({"region": "north", "income": 3e4, "share": [12, 0.12, 12]})
    support = plan_for(task, history, new.assign(spend=[3e4, 3e4, 7e4]))["support"]
    assert support[0] == "ok"
    assert support[1].startswith("share looks like a fraction")
    assert support[2] == "this combination of values is far outside the history"


def test_bounds_that_depend_on_the_row(task_of, history):
    rng = np.random.default_rng(1)
    history = history.assign(floor=rng.uniform(-9, 900, 200), cap=rng.uniform(3, 40, 200))
    new = pd.DataFrame({"floor": [16, 225, 100, -1, 625], "cap": [5.5, 20, 8, 20, 30]})
    new = new.assign(region="north", income=45000)
    plan = plan_for(task_of(swap=ROW_BOUNDS), history, new)
    assert 4 <= plan["rate"][0] <= 5.5 and plan["rate"][1] == 15
    assert plan["rate"][2:].isna().all()
    assert [text.split(" (")[0] for text in plan["support"][2:]] == [
        "the min of rate is above its max",
        "the bounds of rate are undefined",
        "no action within the bounds was tried on similar cases",
    ]


def test_bound_on_a_category_ignores_letter_case(task_of, history, new):
    task = task_of(swap={"max: 18": """max: 'where(region == "NORTH", 5, 18)'"""})
    plan = plan_for(task, history, new)
    assert ((plan["rate"] <= 5) == (new["region"] == "north")).all()


@pytest.mark.parametrize("method", ["care", "cme-chain"])
def test_an_untried_value_needs_extrapolate_and_is_never_ok(method, task_of, history, new):
    task = task_of(swap={"repayment >= 0.6, profit >= 350": "profit >= 1300", "18": "40"})
    advisor = auf_bench.fit(task, history, method)
    assert not (advisor.recommend(new)["rate"] > history["rate"].max()).any()
    beyond = advisor.recommend(new, extrapolate=True)
    assert beyond["rate"].min() > history["rate"].max()
    assert set(beyond["support"]) == {"this rate was never tried"}


REFUSALS = [
    ("too few distinct rows.*5 among 200", {}, lambda f: pd.concat([f[:5]] * 40)),
    ("rate is 7 in every row", {}, lambda f: f.assign(rate=7)),
    ("plan is 'plus' in every row", {}, lambda f: f.assign(plan="plus")),
    ("rate never varied on its own", {}, lambda f: f.assign(rate=3 + f["stability"] / 10)),
    ("bounds of rate .* wholly outside", {}, lambda f: f.assign(rate=f["rate"] / 100)),
    ("values of rate .* wholly outside", {"min: 3, max: 18": "values: [50, 60]"}, None),
    ("look like fractions", {"3, max: 18": "0, max: 0.2"}, lambda f: f.assign(rate=f["rate"] - 2)),
    ("reversed or undefined for every row", {"min: 3": "min: income"}, None),
    ("nothing in the history comes near the goal 'profit >= 9000'", {"350": "9000"}, None),
    ("nothing in the history comes near", {"0.6": "60"}, None),
    ("like a percentage", {}, lambda f: f.assign(repayment=f["repayment"] * 100)),
    (
        "all of the goal at once",
        {"0.6": "0.98"},
        lambda f: f.assign(profit=800 - 2e3 * f.repayment),
    ),
    ("profit to equal a number", {">= 350": "== 350"}, None),
    ("unknown value 'bsic'. Did you mean 'basic'", {"[basic, plus]": "[bsic, pls]"}, None),
    ("its own column 'support'", {"rate": "support"}, lambda f: f.assign(support=f["rate"])),
]


@pytest.mark.parametrize(("message", "swap", "change"), REFUSALS, ids=[r[0] for r in REFUSALS])
def test_refusal(message, swap, change, task_of, history):
    with pytest.raises(InputError, match=message):
        auf_bench.fit(task_of(swap=swap), change(history) if change else history, "care")


@pytest.mark.parametrize("name", built_in("benchmark"))
def test_no_benchmark_is_refused(name):
    benchmark = auf_bench.load_benchmark(name)
    task, rows = benchmark.task, benchmark.sample(1000, np.random.default_rng(0))
    frame = typed_rows(from_frame(rows, name), task, task.variables, Reading()).frame
    check_history(task, frame)
    pd.testing.assert_frame_equal(frame, rows, check_dtype=False)


@pytest.mark.parametrize("method", ["cme", "cme-chain"])
def test_duplicates_and_constant_context_work(method, task_of, history, new):
    task = task_of(swap={"income]": "income, year, bank]"})
    history, new = (frame.assign(year=2024, bank="ours") for frame in (history, new))
    plan = plan_for(task, pd.concat([history] * 2), new, method)
    assert plan["rate"].between(7, 14).all()


def test_yes_no_table_without_context(task_of):
    task = task_of("actions: {call: {values: [yes, no]}}\ngoal: stays == 1\nconfounders: []")
    rng = np.random.default_rng(0)
    call = rng.random(400) < 0.5
    history = pd.DataFrame({"call": call, "stays": rng.random(400) < 0.2 + 0.6 * call})
    plan = plan_for(task, history, pd.DataFrame({"id": [1, 2]}), "cme-chain")
    assert list(plan["call"]) == ["yes", "yes"]
    assert plan["p_success"][0] == pytest.approx(0.8, abs=0.08)


def test_any_index_and_dtypes_with_inputs_untouched(task, history, new):
    expected = plan_for(task, history, new)
    kinds = {"region": "category", "income": "Int64"}
    history = history.astype(kinds | {"plan": object, "rate": "Float64", "profit": object})
    history.index = pd.Index(["same"] * 200)
    new = new.astype(kinds).set_axis(pd.MultiIndex.from_product([["b", "a"], [1, 1, 0]]))
    copies = history.copy(deep=True), new.copy(deep=True)
    plan = plan_for(task, history, new)
    pd.testing.assert_frame_equal(plan[list(new)], new)
    pd.testing.assert_frame_equal(plan[ADDED].reset_index(drop=True), expected[ADDED])
    assert history.equals(copies[0]) and new.equals(copies[1])


def test_python_reports_blanks_and_takes_parameters(task, history, new):
    history.loc[0, "profit"] = np.nan
    history.loc[1, "stability"] = 999
    with pytest.warns(UserWarning, match="Blank"):
        advisor = auf_bench.fit(task, history, "cme", reading={"missing": 999}, rank=7)
    assert advisor.findings["Blanks"] == "rows with blanks are used (stability: 1, profit: 1)"
    assert advisor.recipe.method.rank == 7
    with pytest.raises(InputError, match="must be a pandas DataFrame"):
        advisor.recommend(new.to_dict())


def test_batches_report_progress_and_keep_the_order(task, history, monkeypatch):
    advisor, new = auf_bench.fit(task, history, "care"), history.iloc[[*range(25), 3, 0]]
    whole, calls = advisor.recommend(new), []
    monkeypatch.setattr(batches, "_BATCH_ROWS", 10)
    pd.testing.assert_frame_equal(
        advisor.recommend(new, progress=lambda *c: calls.append(c[1:])), whole
    )
    assert calls == [(0, 25), (10, 25), (20, 25)]
    assert whole["rate"].iloc[25] == whole["rate"].iloc[3] != whole["rate"].iloc[0]


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (["--out", "history.csv"], "is also the history"),
        (["--out", "sub/../new.csv"], "is also the table of new rows"),
        (["--out", "linked.csv"], "is also the history"),
        (["--report", "task.yaml"], "is also the task"),
        (["--report", "plan.csv"], "is also the plan"),
        (["--out", "plan.pdf"], "must end in one of .csv"),
        (["--data", "absent.csv"], "there is no file"),
        (["--method", "cme-chian"], "Did you mean 'cme-chain'"),
        (["--method", "cme", "--param", "rank=-1"], "cme: rank: must be"),
        (["--decimal", "dot"], "Choose from: point, comma"),
    ],
)
def test_bad_command_changes_nothing(extra, message, recommend):
    os.link("history.csv", "linked.csv")
    Path("plan.csv").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = recommend(*extra)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_failed_write_keeps_the_earlier_plan(recommend, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    Path("plan.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    assert recommend().err == "error: plan.csv: No space left on device\n"
    assert Path("plan.csv").read_text() == "earlier"


def test_score_against_a_worked_answer(cli):
    Path("b.yaml").write_text(
        "variables:\n  x: uniform(0, 1)\n  a: normal(0, 1)\n  y: a + normal(0, 1)\n"
        "context: [x]\nactions: {a: {min: -2, max: 2}}\ngoal: y >= 0"
    )
    Path("p.csv").write_text("x,a\n" + "0.5,1\n0.2,\n" * 10 + ",1\n")
    lines = dict(
        line.split(":") for line in cli("score", "b.yaml", "--plan", "p.csv").out.splitlines()
    )
    assert lines["Rows scored"].strip() == "20 of 21"
    found = [float(lines[key]) for key in ("Doing nothing", "This plan", "Best possible")]
    assert found == pytest.approx([0.5, (0.8413 + 0.5) / 2, 0.9772], abs=0.01)
    Path("p.csv").write_text("x,a\n0.5,3\n")
    assert "outside its bounds" in cli("score", "b.yaml", "--plan", "p.csv").err
