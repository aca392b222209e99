"""Stages and rounds in task files: what they unroll to, and the schedules that cannot be."""

import numpy as np
import pandas as pd
import pytest
import yaml

from auf_bench import InputError, load_task
from auf_bench.problem.rounds import position, round_view
from auf_bench.specs.tasks import restated_task

UNIT = {"min": 0, "max": 1}
TWO = {
    "graph": {"a": ["x"], "m": ["a", "u"], "b": ["m"], "y": ["b", "m", "u"]},
    "actions": {"a": UNIT, "b": UNIT},
    "stages": [{"see": ["x"], "alter": [["a"]]}, {"see": ["m"], "alter": [["b"]]}],
    "goal": ["y >= 1"],
}
LAGGED = {
    "graph": {"x": ["prev(y)"], "z": ["x"], "y": ["z", "prev(y)"]},
    "context": ["x"],
    "actions": {"z": {"min": "prev(z) - 1", "max": "prev(z) + 1", "cost": "2 * z"}},
    "rounds": 3,
    "goal": ["y >= 1"],
    "maximize": "y * z",
}


@pytest.fixture
def task_of(tmp_path):
    def load(keys, **changes):
        keys = {key: value for key, value in (keys | changes).items() if value is not None}
        (tmp_path / "task.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
        return load_task(tmp_path / "task.yaml")

    return load


def stages(*pairs):
    return [{"see": see, "alter": alter} for see, alter in pairs]


def test_a_stage_is_a_task_whose_context_is_all_that_was_seen(task_of):
    task = task_of(
        TWO,
        actions={"a": UNIT, "b": {"min": 0, "max": "m", "cost": "b * x"}},
        stages=stages((["x"], [["a"]]), (["m", "a"], [["b"]])),
        constraints=["a <= x", "a + b <= 1"],
    )
    first, second = task.at(1), task.at(2)
    assert (task.context, task.done(2), second.context) == (("x",), ("a",), ("x", "m", "a"))
    assert [list(part.actions) for part in (first, second)] == [["a"], ["b"]]
    assert [[c.text for c in p.constraints] for p in (first, second)] == [
        ["a <= x"],
        ["a + b <= 1"],
    ]
    assert (first.charged(["a"]), second.charged(["b"])) == ((), ("b",))
    with pytest.raises(InputError, match="'m' names m, which is not known at the first stage"):
        task.at_once  # noqa: B018


def test_deciding_at_once_combines_the_stages_sets(task_of):
    task = task_of(TWO).at_once
    assert (task.context, task.is_staged) == (("x",), False)
    assert set(task.allowed_sets) == {("a",), ("b",), ("a", "b")}


def test_one_stage_is_the_task_with_a_context(task_of):
    staged = task_of(TWO, stages=[{"see": ["x"], "alter": "one"}])
    assert staged == task_of(TWO, stages=None, context=["x"], alter="one")


@pytest.mark.parametrize("structure", [{"confounders": ["u"]}, {"graph": "learn", "others": ["u"]}])
def test_without_a_graph_anything_earlier_may_be_a_cause(task_of, structure):
    dag = task_of(TWO | {"graph": None}, **structure).dag()
    assert list(dag) == ["x", "u", "a", "m", "b", "y"]
    assert all(set(dag[name]) == set(list(dag)[:index]) for index, name in enumerate(dag))
    lagged = task_of(TWO | {"graph": None}, rounds=2, **structure).unrolled.dag()
    assert {f"{name}@1" for name in dag} <= set(lagged["x@2"])


def test_rounds_unroll_into_stages(task_of):
    task = task_of(LAGGED)
    assert task.lags == {"prev(y)": "y", "prev(z)": "z"}
    whole = task.unrolled
    assert [set(stage.see) for stage in whole.stages] == [
        {"x@1", "y@0", "z@0"},
        {"x@2", "y@1", "z@1"},
        {"x@3", "y@2", "z@2"},
    ]
    assert set(whole.graph.parents["y@3"]) == {"z@3", "y@2"}
    assert whole.graph.parents["y"] == ("y@1", "y@2", "y@3")
    seen = pd.DataFrame({name: [float(i)] for i, name in enumerate(whole.seen(2))})
    low, high = whole.at(2).box(["z@2"], seen)
    assert (low[0, 0], high[0, 0]) == (seen["z@1"][0] - 1, seen["z@1"][0] + 1)
    assert round_view(task, 2, seen)["prev(y)"][0] == seen["y@1"][0]
    values = {f"{n}@{r}": np.array(float(r)) for n in "yz" for r in (1, 2, 3)}
    assert whole.objective.quantity(values) == pytest.approx(14 / 3)
    assert whole.objective.cost(whole.actions, values) == pytest.approx(4)


def test_a_round_of_stages_shows_the_rest_when_it_is_over(task_of):
    task = task_of(TWO, rounds=2)
    assert [set(stage.see) for stage in task.unrolled.stages[1:]] == [
        {"m@1"},
        {"a@1", "u@1", "b@1", "y@1", "x@2"},
        {"m@2"},
    ]
    assert position(task, 3) == (2, 1)


@pytest.mark.parametrize("keys", [TWO, LAGGED])
def test_a_staged_task_is_built_again_from_plain_data(task_of, keys):
    task = task_of(keys)
    assert restated_task(**task.stated) == task


@pytest.mark.parametrize(
    ("keys", "changes", "message"),
    [
        (
            TWO,
            {"stages": stages((["m"], [["a"]]), ([], [["b"]]))},
            r"stages\[0\].see: stage 1 sees m, which descends from a",
        ),
        (
            TWO,
            {"stages": stages(([], [["a"]]), (["y"], [["b"]]))},
            "sees y, which descends from b, which stage 2",
        ),
        (
            TWO,
            {"stages": stages(([], [["a"]]), (["b"], [["b"]]))},
            "sees b, which stage 2 has yet to set",
        ),
        (
            TWO,
            {"stages": stages(([], [["b"]]), ([], [["a"]]))},
            "stage 1 sets b, which descends from a",
        ),
        (
            TWO,
            {"stages": stages(([], [["a"]]), ([], [["a", "b"]]))},
            "a is in `alter` of stages 1 and 2",
        ),
        (
            TWO,
            {"stages": stages((["x"], [["a"]]), (["x"], [["b"]]))},
            "x is in `see` of stages 1 and 2",
        ),
        (
            TWO,
            {"stages": stages(([], [["a"]]), (["mm"], [["b"]]))},
            r"see\[0\]: unknown variable 'mm'",
        ),
        (TWO, {"stages": stages(([], "all"), ([], [["b"]]))}, "does not say which actions"),
        (TWO, {"actions": dict.fromkeys("abu", UNIT)}, "no stage alters u"),
        (TWO, {"context": ["x"]}, "`stages` replaces `context`"),
        (TWO, {"enough": 0.9}, "no single stage or round can keep to"),
        (TWO, {"constraints": ["a + b <= 1"]}, "stage 2, where a is not known. Add a to"),
        (TWO, {"constraints": ["a <= m"]}, "stage 1, where m is not known"),
        (TWO, {"goal": ["y >= prev(y)"]}, r"prev\(y\)"),
        (TWO, {"parameters": {"k": 1}}, "only a benchmark"),
        (LAGGED, {"rounds": 0}, "whole number from 1 to 100, got 0"),
        (LAGGED, {"rounds": "nine"}, "a whole number or a benchmark's parameter"),
        (LAGGED, {"maximize": "prev(w)"}, r"maximize: in prev\(w\): unknown variable 'w'"),
        (LAGGED, {"maximize": "prev(prev(y))"}, "prev takes the name of one variable"),
        (LAGGED, {"goal": ['y == "fine"'], "maximize": None}, "y is a category"),
        (LAGGED, {"graph": LAGGED["graph"] | {"prev(z)": ["x"]}}, "is over when a round begins"),
    ],
)
def test_a_schedule_that_cannot_be_is_refused(task_of, keys, changes, message):
    with pytest.raises(InputError, match=message):
        task_of(keys, **changes)
