"""Which spellings are one category, and which cells are not known."""

import numpy as np
import pandas as pd
import pytest

from auf_bench import InputError

GOAL = "repayment >= 0.6, profit >= 350"


def spelt(history, *spellings, shift=0):
    """The regions take the spellings in turn. `shift` sets the first one's profits apart."""
    turn = np.arange(len(history)) % len(spellings)
    profit = history["profit"] + shift * (turn == 0)
    return history.assign(region=np.array(spellings)[turn], profit=profit)


@pytest.fixture
def coded(task_of):
    return task_of(swap={"confounders": "categorical: [region]\nconfounders"})


@pytest.mark.parametrize(
    ("spellings", "count"),
    [
        (("North", "NORTH", "north.", "South"), 2),
        (("Store 1", "STORE 1", "Store 2"), 2),
        (("M", "m", "F", "f"), 2),
        (("OK", "ok", "late"), 2),
        (("7", "07", "7.0", "8"), 2),
        (("yes", "Y", "1", "No"), 2),
        (("T", "true", "F"), 2),
    ],
)
def test_slips_of_typing_are_merged_and_reported(spellings, count, typed, coded, history):
    rows = typed(spelt(history, *spellings), coded)
    assert rows.frame["region"].nunique() == count
    assert f"{spellings[1]!r} as {spellings[0]!r}" in " ".join(rows.notes)


@pytest.mark.parametrize(
    ("spellings", "shift"),
    [
        (("F", "N", "Y"), 0),
        (("T", "Y", "N"), 0),
        (("3.1", "3.10", "3.2"), 0),
        (("3.1", "3.10", "beta"), 0),
        (("1", "1,000", "many"), 0),
        (("mW", "MW", "kW"), 0),
        (("c1ccncc1", "C1CCNCC1", "CCl"), 0),
        (("c1ccncc1", "C1CCNCC1", "CO"), 900),
        (("AA", "Aa", "aa"), 900),
        (("010", "10", "11"), 900),
    ],
)
def test_codes_stay_apart(spellings, shift, typed, typed_new, coded, history):
    frame = spelt(history, *spellings, shift=shift)
    rows = typed(frame, coded)
    assert rows.frame["region"].tolist() == frame["region"].tolist()
    assert typed_new(rows, "region", spellings).frame["region"].tolist() == list(spellings)
    assert not rows.notes


@pytest.mark.parametrize(
    ("spellings", "shift", "reason"),
    [
        (("Co", "CO", "Fe"), 0, "only letter case"),
        (("Polish", "polish", "wax"), 900, "outcomes differ"),
        (("N", "0", "1"), 900, "outcomes differ"),
    ],
)
def test_unclear_spellings_are_refused_by_name(spellings, shift, reason, typed, coded, history):
    frame = spelt(history, *spellings, shift=shift)
    with pytest.raises(InputError, match=f"'{spellings[0]}' and '{spellings[1]}'.*{reason}.*exact"):
        typed(frame, coded)
    assert typed(frame, coded, exact=("Region",)).frame["region"].nunique() == 3


def test_exact_is_an_option_of_the_command(recommend, history):
    history.replace({"north": "Co", "south": "CO"}).to_csv("history.csv", index=False)
    history.iloc[:3].assign(region=["Co", "CO", "co"])[["region", "income"]].to_csv("new.csv")
    assert recommend("--exact", "region").status == 0
    assert pd.read_csv("plan.csv")["p_success"].notna().tolist() == [True, True, False]


def test_the_task_tells_spellings_apart(typed, task_of, history):
    task = task_of(swap={"basic, plus": "basic, BASIC"})
    frame = history.replace("plus", "BASIC")
    assert typed(frame, task).frame["plan"].tolist() == frame["plan"].tolist()


def test_a_number_that_the_task_names_has_any_decimals(typed, task_of, history):
    task = task_of(swap={"basic, plus": "0.5, 1", "confounders": "categorical: plan\nconfounders"})
    rows = typed(history.assign(plan=["0.5", "0.50", "1.00", "1"] * 50), task)
    assert rows.frame["plan"].tolist() == [0.5, 0.5, 1, 1] * 50


@pytest.mark.parametrize(
    ("past", "new", "expected"),
    [
        (("North", "South"), ["NORTH"], ["North"]),
        (("US", "DE"), ["us"], ["US"]),
        (("Y", "N"), ["true", "F"], ["Y", None]),
        (("c1ccccc1", "CCO"), ["C1CCCCC1"], [None]),
        (("1.1", "2.x"), ["1.10"], [None]),
        (("1.1", "1.2"), ["1.10", "1.20"], [1.1, 1.2]),
        (("1.1", "1.2"), ["1.10", "1.1"], [None, 1.1]),
    ],
)
def test_new_spellings(past, new, expected, typed, typed_new, coded, history):
    found = typed_new(typed(spelt(history, *past), coded), "region", new)
    assert [None if pd.isna(v) else v for v in found.frame["region"]] == expected
    assert found.unseen["region"].tolist() == [value is None for value in expected]
    assert bool(found.table.notes) == (expected[0] is not None)


@pytest.mark.parametrize(
    ("goal", "cells", "expected"),
    [
        ('y == "yes"', ["yes", "Y", "1", "no", "?"], [1, 1, 1, 0, None]),
        ("y == 1", ["True", "False", "None", "-", "unknown"], [1, 0, None, None, None]),
        ('y != "lost"', ["won", "lost", "-", "?", "#REF!"], [1, 0, None, None, None]),
        ('y != "rash"', ["none", "rash", "fever", "n/a", "–"], [1, 0, 1, None, None]),
        ('y == "+"', ["+", "-", "-", "?", "+/-"], [1, 0, 0, None, 0]),
        ('y != "late"', ["late", "-", "-", "NA", "late"], [0, 1, 1, None, 0]),
        ('y == "?"', ["a", "b", "?", "-", "a"], [0, 0, 1, None, 0]),
    ],
)
def test_unknown_outcomes_are_blank(goal, cells, expected, typed, task_of, history):
    task = task_of(swap={GOAL: f"'{goal}'"})
    y = typed(history.assign(y=cells * 40), task).frame["y"][:5]
    met = task.goal.holds({"y": y.to_numpy()})
    assert [None if pd.isna(v) else int(m) for v, m in zip(y, met, strict=True)] == expected


@pytest.mark.parametrize("goal", ["y >= 1", "y != 1"])
@pytest.mark.parametrize(
    ("scale", "code"), [((1, 2, 3), 999), ((0, 1), 99), ((1, 2, 3, 4, 5), -9), ((0, 1, 2), 88)]
)
def test_code_on_a_short_scale_is_refused(goal, scale, code, typed, task_of, history):
    task, y = task_of(swap={GOAL: goal}), np.resize([*scale, code], 200)
    with pytest.raises(InputError, match=f'--missing "y={code}"'):
        typed(history.assign(y=y), task)
    read = typed(history.assign(y=y), task, missing=(f"y={code}",)).frame["y"]
    assert read.isna().tolist() == (y == code).tolist()


@pytest.mark.parametrize("values", [(199, 299, 999), (0, 999), (9, 19, 99), (1, 2, 3, 40)])
def test_a_few_honest_values_are_no_code(values, typed, task, history):
    assert set(typed(history.assign(income=np.resize(values, 200)), task).frame["income"]) == {
        *values
    }


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([10**16 + 1, 10**16 + 2, 10**16 + 1, None], dtype="Int64"),
        pd.Series([10**20 + 1, 10**20 + 2, 10**20 + 1, None], dtype=object),
        pd.Series(["007", "7", " 007", ""]),
        pd.Series(["aB", "ab", "aB", None]),
        pd.Series([b"\xfe", b"\xff", b"\xfe", None]),
        pd.Series(pd.to_datetime(["2024-01-01", "2024-01-02", "2024-01-01", None])),
    ],
)
def test_labels_keep_distinct_ids_apart(ids, typed, task, history):
    assert typed(history[:4].assign(id=ids), task).labels("id").tolist() == [0, 1, 0, -1]


def test_labels_of_many_ids_and_of_a_merged_category(typed, task, history):
    frame = spelt(pd.concat([history] * 15, ignore_index=True), "North", "NORTH", "South")
    rows = typed(frame.assign(id=frame.index.map("c{}".format)), task)
    assert len(set(rows.labels("id"))) == 3000
    assert rows.labels("region")[:3].tolist() == [0, 0, 1]
