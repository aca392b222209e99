"""Advice from the roles alone."""

import warnings

import numpy as np
import pandas as pd
import pytest

import auf_bench
from auf_bench.advice.learnt_graph import LEARNT
from auf_bench.errors import InputError

ROLES = "context: [x]\nactions: {a: {min: -1.5, max: 1.5}}\ngoal: [0.5 <= y <= 2]\n"
LEARN = ROLES + "graph: learn\nothers: [m, u]\n"
WRONG = ROLES + "graph: {a: [m], u: [a], y: [a, u, m]}\n"
QUICK = {"nonlinear": False, "noise": "constant"}


@pytest.fixture
def rows(problem):
    return problem(
        400,
        x="normal(0, 1)",
        u="uniform(-1.5, 1.5)",
        a="0.5 * u + 0.3 * x + uniform(-1.5, 1.5)",
        m="a + uniform(-1, 1)",
        y="m - 0.5 * u + 0.2 * x + normal(0, 0.3)",
    )[1]


def fitted(task, rows, **params):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        advisor = auf_bench.fit(task, rows, **params)
    assert any("learnt from the rows" in str(warning.message) for warning in caught)
    return advisor


@pytest.mark.parametrize("params", [QUICK | {"graph": "learn"}, {"method": "olem-rh"}])
def test_a_stated_graph_steers_nothing_and_no_row_is_ok(task_of, rows, params, tmp_path):
    new = pd.DataFrame({"x": [-1, 0, 1, rows.x.max() + 0.5]})
    stated, unstated = (fitted(task_of(text), rows, **params) for text in (WRONG, LEARN))
    pd.testing.assert_frame_equal(plan := stated.recommend(new), unstated.recommend(new))
    assert stated.findings == unstated.findings
    for table in (plan, stated.predict(rows[["x", "a"]][:5])):
        assert "ok" not in set(table.support)
        assert LEARNT in set(table.support)
    stated.save(tmp_path / "model")
    pd.testing.assert_frame_equal(auf_bench.load_model(tmp_path / "model").recommend(new), plan)


def test_the_summary_says_where_each_column_was_put(cli, task_of, rows, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task_of(LEARN)
    rows.to_csv("past.csv", index=False)
    rows[["x"]][:5].to_csv("new.csv", index=False)
    files = ["--data", "past.csv", "--for", "new.csv", "--out", "plan.csv"]
    done = cli("recommend", "task.yaml", *files, "--param", "nonlinear=false")
    said = " ".join(done.out.split())
    assert "before an action: u; after an action: m" in said
    assert "Adjusted for: x, u Held" in said
    assert "If the learnt graph is right, +" in said
    refused = cli("derive", "task.yaml", "--data", "past.csv", "--out", "made.yaml")
    assert refused.status
    assert "derive cannot learn it" in " ".join(refused.err.split())


def test_blank_outcomes_are_read_both_ways(task_of, rows):
    rows.loc[::12, "y"] = np.nan
    advisor = fitted(task_of(LEARN), rows, **QUICK)
    assert len(advisor.planners) == 2
    assert advisor.recommend(rows[["x"]][:3]).a.notna().all()


def test_a_method_that_needs_the_graph_is_refused(task_of, rows):
    with pytest.raises(InputError, match="care needs a `graph` or `confounders`"):
        auf_bench.fit(task_of(LEARN), rows, method="care")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("graph: learn", "list under `others`"),
        ("graph: learn\nothers:", "list under `others`"),
        ("others: [u]", "Write `graph: learn`"),
        ("confounders: [u]\nothers: [m]", "Write `graph: learn`"),
        ("graph: learn\nothers: [u]\nconfounders: []", "replace each other"),
        ("graph: learn\nothers: [u, a]", "a already has another role"),
        (
            "graph: learn\nothers: [u, m]\nmutual: [[u, m]]",
            "`mutual` needs a `graph` that is known",
        ),
    ],
)
def test_faults_in_stating_such_a_task(task_of, keys, message):
    with pytest.raises(InputError, match=message):
        task_of(ROLES + keys)
