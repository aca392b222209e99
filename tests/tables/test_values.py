"""Numbers, units and categories of single columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auf_bench import InputError
from auf_bench.tables.cells import Cells, Reading
from auf_bench.tables.new_rows import typed_like
from auf_bench.tables.numbers import Numerals
from auf_bench.tables.reader import read_rows, typed_rows
from auf_bench.tables.sources import from_frame, read_table
from auf_bench.tables.writer import escape_cell, unescape_cell, write_table

quick = settings(derandomize=True, deadline=None, max_examples=60)


def numerals(*texts):
    return Numerals(Cells.of(pd.Series(texts, dtype="str")))


def typed(frame, task, **options):
    return typed_rows(from_frame(frame, "t"), task, task.variables, Reading(**options))


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("1,234,567.5", ".", 1234567.5),
        ("12,34,567", ".", 1234567),
        ("1'234.50", ".", 1234.5),
        ("1\u202f234,5 €", ",", 1234.5),
        ("−0,5", ",", -0.5),
        ("($1,200)", ".", -1200),
        ("$(3.5)", ".", -3.5),
        ("12,5-", ",", -12.5),
        ("-1,5E-03", ",", -0.0015),
        ("$-2e3", ".", -2000),
        ("CHF 7", ".", 7),
        ("'.5", ".", 0.5),
        ("１２．５", ".", 12.5),
    ],
)
def test_number_forms(text, mark, value):
    assert numerals(text, "3").values(mark).tolist() == [value, 3]


@pytest.mark.parametrize(
    "text", ["1,2,3", "1.2.3", "2024-01-02", "5 kg", "--5", "(5", "10²", "1 2"]
)
def test_not_numbers(text):
    assert numerals(text).is_text.all()


@quick
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.sampled_from(".,")
)
def test_floats_are_read_exactly(values, mark):
    found = numerals(*(repr(value).replace(".", mark) for value in values))
    assert found.values(mark).tolist() == values


@quick
@given(st.lists(st.text("0123456789.,-+eE%$() '−", max_size=7), min_size=1), st.sampled_from(".,"))
def test_any_text_is_a_number_or_not_without_failing(texts, mark):
    found = numerals(*texts)
    assert not (~np.isnan(found.values(mark)) & ~found.is_number).any()


@quick
@given(st.text("=+-@a1. "))
def test_escaping_is_undone(text):
    assert unescape_cell(escape_cell(text)) == text


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
def test_written_table_is_read_back(suffix, task, history):
    history = history.replace({"north": '=a,"b"', "south": "-"})
    write_table(history, Path(f"t.{suffix}"))
    rows = read_rows(Path(f"t.{suffix}"), task)
    pd.testing.assert_frame_equal(rows.frame[list(history)], history)


@pytest.mark.parametrize(
    ("text", "decimal", "expected"),
    [
        ("income;x\n1.234;1\n987;2", None, None),
        ("income\tx\n1,234\t1", None, None),
        ("income;x\n1.234;1\n987;2", "comma", [1234, 987]),
        ("income;x\n1.234;1", "point", [1.234]),
        ("income;x\n1.234;1,5", None, [1234]),
        ("income;x\n1.234;1.5", None, [1.234]),
        ("income;x\n1,234;1\n0,125;1", None, [1.234, 0.125]),
        ("income;x\n1.234;1\n1.234.567;1", None, [1234, 1234567]),
        ("income,x\n1.234,1", None, [1.234]),
        ('income,x\n"1,234",1', None, [1234]),
        ('income,x\n"1,234","1,5"', None, None),
        ("income\n1,5\n2", None, [1.5, 2]),
    ],
)
def test_decimal_mark_comes_from_evidence(text, decimal, expected, task):
    Path("t.csv").write_text(text)
    if expected is None:
        with pytest.raises(InputError, match=r"row 2, column 'income'.*--decimal point"):
            read_rows(Path("t.csv"), task, ["income"])
    else:
        rows = read_rows(Path("t.csv"), task, ["income"], Reading(decimal))
        assert rows.frame["income"].tolist() == expected


def test_line_breaks_inside_a_cell_survive_writing():
    texts = ["a\rb", "c\nd", "=e"]
    write_table(pd.DataFrame({"x": texts, "n": [7.0, 0.5, np.nan]}), Path("t.csv"))
    saved = pd.read_csv("t.csv", dtype=str, keep_default_na=False)
    assert saved.to_dict("list") == {"x": ["a\rb", "c\nd", "'=e"], "n": ["7", "0.5", ""]}


def test_blank_in_a_lone_column_is_a_row():
    write_table(pd.DataFrame({"x": [1.0, np.nan, 2.0]}), Path("t.csv"))
    assert len(read_table(Path("t.csv"), ["x"], Reading()).frame) == 3


@pytest.mark.parametrize(
    ("bounds", "per"),
    [
        ("min: 3, max: 18", 1),
        ("min: 0, max: 100", 1),
        ("min: 0.03, max: 0.18", 100),
        ("min: now - 0.02, max: now + 0.02", 100),
        ("min: 0, max: 1", None),
    ],
)
def test_percent_follows_the_bounds(bounds, per, task_of, history):
    task = task_of(swap={"min: 3, max: 18": bounds, "income]": "income, now]"})
    signed = history.assign(now=history["rate"] / 100, rate=history["rate"].map("{}%".format))
    if per is None:
        with pytest.raises(InputError, match="--percent fraction"):
            typed(signed, task)
    rows = typed(signed, task, percent=None if per else "fraction")
    assert np.allclose(rows.frame["rate"], history["rate"] / (per or 100))


@pytest.mark.parametrize(
    ("past", "new", "expected"),
    [
        ("{}%", "12%", 12),
        ("{}%", "12", 12),
        ("{}%", "0.12", 12),
        ("{}", "12%", 12),
        ("{}e-2", "12%", 0.12),
        ("{}e3", "12.345", 12345),
        ("{}", "12,345", 12.345),
        ("{}%", "900", "do not tell whether"),
        ("${}", "€12", "is in €, but the history is in"),
        ("{}", "no", "'no' is not a number"),
    ],
)
def test_new_rows_take_the_units_of_the_history(past, new, expected, task, history):
    rows = typed(history.assign(income=history["rate"].map(past.format)), task)
    table = from_frame(pd.DataFrame({"income": [new]}), "new")
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            typed_like(rows, table, ["income"], Reading())
    else:
        assert typed_like(rows, table, ["income"], Reading()).frame["income"].item() == expected


def test_fractions_inside_a_history_of_percentages_are_refused(task, history):
    shares = np.linspace(0, 100, 200)
    rows = typed(history.assign(income=shares), task)
    table = from_frame(pd.DataFrame({"income": shares[10::20] / 100}), "new")
    with pytest.raises(InputError, match="fractions and percentages"):
        typed_like(rows, table, ["income"], Reading())


@pytest.mark.parametrize("goal", ["paid == 1", "paid == true", 'paid == "Yes"', "paid != 0"])
@pytest.mark.parametrize("words", [("yes ", "No"), ("TRUE", "FALSE"), (1, 0), (True, False)])
def test_yes_and_no_in_any_spelling(goal, words, task_of, history):
    task = task_of(swap={"repayment >= 0.6, profit >= 350": goal})
    paid = history["repayment"] > 0.6
    rows = typed(history.assign(paid=[words[not p] for p in paid[:-1]] + ["NA"]), task)
    assert rows.dropped == 1
    assert task.goal.holds({"paid": rows.frame["paid"].to_numpy()}).tolist() == paid[:-1].tolist()


def test_coded_categories_match_across_spellings(task_of, history):
    task = task_of(swap={"confounders": "categorical: [region]\nconfounders"})
    rows = typed(history.replace({"north": "01", "south": "2.0", "coast": "3"}), task)
    table = from_frame(pd.DataFrame({"region": [1, "02", 3.0, 4, "x", None]}), "new")
    new = typed_like(rows, table, ["region"], Reading())
    assert new.frame["region"].fillna(0).tolist() == [1, 2, 3, 0, 0, 0]
    assert new.unseen["region"].tolist() == [False] * 3 + [True, True, False]


@pytest.mark.parametrize("kind", ["float32", "Float32", "float[pyarrow]", "Sparse[float32]"])
def test_single_precision_stays_on_its_threshold(kind, task, history):
    rows = typed(history.astype({"repayment": kind}), task)
    assert rows.frame["repayment"].equals(history["repayment"])
