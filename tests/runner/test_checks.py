"""What a method may and may not return."""

import numpy as np
import pandas as pd
import pytest

from auf_bench import Decisions, InputError, load_task
from auf_bench.problem.decisions import checked

NAN = np.nan
CONTEXTS = pd.DataFrame({"x": [1.0, 2.0]})


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    path = tmp_path_factory.mktemp("task") / "task.yaml"
    path.write_text(
        "context: [x]\n"
        "actions: {a: {min: 0, max: x}, b: {values: [1, 2]}, c: {values: [NA, hi]}}\n"
        "goal: [y > 0]\ngraph: {y: [x, a, b, c]}\nalter: [[a], [a, b], [c]]\n"
    )
    return load_task(path)


def table(a=(0.5, 2.0), b=(1, 2), c=(None, None)):
    return pd.DataFrame({"a": list(a), "b": list(b), "c": list(c)})


@pytest.mark.parametrize(
    ("decisions", "message"),
    [
        (None, "got NoneType"),
        (Decisions(np.zeros((2, 3))), "got ndarray"),
        (table().iloc[:1], "must have 2 rows"),
        (table().drop(columns="b"), "the columns a, b, c"),
        (table().rename(columns={"a": "A"}), "Did you mean 'a'?"),
        (table(a=[1.5, 1.5]), r"outside its bounds \[0, 1\]: got 1.5 in context 0"),
        (table(a=[0, -np.inf]), "got -inf in context 1"),
        (table(a=["low", "high"]), "must be a number"),
        (table(b=[1, 1.5]), "one of 1.0, 2.0: got 1.5"),
        (table([pd.NA] * 2, [pd.NA] * 2, ["hi", "lo"]), "got 'lo' in context 1"),
        (table(a=[1, pd.NA]), r"context 1 sets \[b\]"),
        (table(c=["hi", "hi"]), "not an allowed set"),
        (table(a=[1, NAN], b=[1, NAN]), "a is not a number: got nan in context 1"),
        (table(b=[1, NAN]), "b is not a number"),
        (Decisions(table(), estimate=[0.5, NAN]), "`estimate` is not finite"),
        (Decisions(table(), estimate=[0.5, NAN], notes=["ok", "far"]), "not finite"),
        (Decisions(table(), estimate=[0.5, 1.2]), "no probability"),
        (Decisions(table(), estimate=[0.5]), r"shape \(2,\)"),
        (Decisions(table(), low=[0, 0]), "both `low` and `high`"),
        (Decisions(table(), low=[0, 0.6], high=[1, 0.5]), "`low` is above `high`"),
        (Decisions(table(), notes="ok"), "`notes` must have shape"),
    ],
)
def test_a_faulty_answer_is_refused(task, decisions, message):
    with pytest.raises(InputError, match=message):
        checked(decisions, task, CONTEXTS, trusted=False)


@pytest.mark.parametrize(
    ("decisions", "trusted"),
    [
        (table(a=[1, NAN], b=[1, NAN]), True),
        (table(a=[1, NAN], b=[1, NAN]).convert_dtypes(), False),
        (table(a=[1, pd.NA], b=[1, pd.NA]).set_index(pd.Index([9, 3])), False),
        (Decisions(table([1, NAN], [1, NAN]), estimate=[1, NAN], notes=["ok", "far"]), False),
    ],
)
def test_an_action_can_be_left_alone_on_purpose(task, decisions, trusted):
    actions = checked(decisions, task, CONTEXTS, trusted).actions
    assert actions.notna().to_numpy().tolist() == [[True, True, False], [False] * 3]


def test_nan_is_no_fault_where_no_value_was_allowed(task):
    answer = table([NAN, NAN], [NAN, NAN], ["NA", "hi"])
    assert checked(answer, task, CONTEXTS, trusted=False).actions["c"].tolist() == ["NA", "hi"]


def test_rounding_is_clipped_and_a_score_may_exceed_one(task):
    answer = Decisions(table(a=[1 + 1e-13, 0]), estimate=[-1, 3], is_probability=False)
    assert checked(answer, task, CONTEXTS, trusted=False).actions["a"].tolist() == [1, 0]
