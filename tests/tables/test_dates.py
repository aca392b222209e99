"""Dates in any usual spelling are days since 1970-01-01."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import load_workbook

from auf_bench import InputError
from auf_bench.tables.dates import Dates
from auf_bench.tables.reader import read_rows

DAYS = pd.date_range("2023-11-20", periods=200, freq="3D")
MONTHS = pd.date_range("1995-01-01", periods=200, freq="MS")
TIMES = DAYS + pd.to_timedelta(np.arange(200) * 37, "min")


def days(stamps):
    return ((pd.DatetimeIndex(stamps) - pd.Timestamp("1970-01-01")) / pd.Timedelta("1D")).tolist()


@pytest.fixture
def task(task_of):
    return task_of(swap={"income]": "income, day]"})


@pytest.fixture
def read(typed, task):
    return lambda cells, **options: typed(pd.DataFrame({"day": cells}), task, ["day"], **options)


FORMS = [
    *((DAYS, form) for form in ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d/%m/%Y")),
    *((DAYS, form) for form in ("%m/%d/%Y", "%d.%m.%Y", "%d-%m-%y", "%m/%d/%y", "%d. %m. %Y")),
    *((DAYS, form) for form in ("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%b %d, %y")),
    *((DAYS, form) for form in ("%A, %d %B %Y", "%a %d/%m/%Y", "%Y-%b-%d", "%dth %B %Y")),
    *((MONTHS, form) for form in ("%Y-%m", "%Y/%m", "%m/%Y", "%m.%Y", "%b %Y", "%B %Y")),
    *((MONTHS, form) for form in ("%b-%y", "%b '%y", "%Ym%m", "%Y %b")),
    *((TIMES, form) for form in ("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%d.%m.%Y %H:%M:%S")),
    *((TIMES, form) for form in ("%m/%d/%Y %I:%M %p", "%d %b %Y %H:%M", "%d/%m/%y %H:%M")),
]


@pytest.mark.parametrize(("stamps", "form"), FORMS, ids=[form for _, form in FORMS])
def test_spellings(stamps, form, read):
    rows = read([*stamps.strftime(form), "", "n/a"])
    assert isinstance(rows.kinds["day"], Dates)
    np.testing.assert_allclose(rows.frame["day"], [*days(stamps), np.nan, np.nan], rtol=1e-12)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2024Q2", "Q3 2024", "2024-Q4"], ["2024-04-01", "2024-07-01", "2024-10-01"]),
        (["2024-03-01T01:00+01:00", "2024-03-01 06:00Z"], ["2024-03-01 00:00", "2024-03-01 06:00"]),
        (["1/2/2024", "13/2/2024", "2024-02-14"], ["2024-02-01", "2024-02-13", "2024-02-14"]),
        ([20240131, 20240201, None], ["2024-01-31", "2024-02-01", None]),
        ([datetime.date(2024, 1, 31), "2 Feb 2024"], ["2024-01-31", "2024-02-02"]),
        (["2024-W05", "2025-W01"], ["2024-01-29", "2024-12-30"]),
        (["05/05/2024", "06/06/2024"], ["2024-05-05", "2024-06-06"]),
        (TIMES, TIMES),
        (TIMES.tz_localize("UTC").tz_convert("Asia/Tokyo"), TIMES),
        (MONTHS.to_period("M"), MONTHS),
    ],
)
def test_other_forms(cells, expected, read):
    np.testing.assert_allclose(read(cells).frame["day"], days(expected), rtol=1e-12)


@pytest.mark.parametrize(
    "cells",
    [
        ["2019", "2020"],
        ["2019.11", "2020.05"],
        ["3.1.2", "3.2.10", "1.2.3"],
        ["May", "June"],
        ["10-20", "20-30"],
        ["2019-20", "2020-21"],
        ["20240131", "20249999"],
        ["Market 2024", "Decor 2023"],
        ["12:30", "13:45"],
    ],
)
def test_lookalikes_are_not_dates(cells, read):
    assert not isinstance(read(cells).kinds["day"], Dates)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "feather"])
def test_stored_dates(suffix, task, history):
    kind = {"xlsx": "excel", "dta": "stata"}.get(suffix, suffix)
    getattr(history.assign(day=TIMES), f"to_{kind}")(f"h.{suffix}")
    rows = read_rows(Path(f"h.{suffix}"), task)
    np.testing.assert_allclose(rows.frame["day"], days(TIMES), rtol=1e-12)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/01/2024", "01/02/2024"], "row 1.*--dates day-first or --dates month-first"),
        (["24-01-15", "24-01-28", "24-02-03"], "--dates day-first or --dates year-first"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' is not a date, or not in"),
        (["2024-01-30", "2024-01-31", "2024-02-30"], "'2024-02-30' is not a date"),
        (["2024-01-30", "2024-01-31", "45323"], "'45323' is not a date"),
        (["30/01/75", "31/01/82", "31/01/55"], "'31/01/55' is not a date"),
        (["30-Jan-75", "31-Jan-82", "31-Jan-55"], "'31-Jan-55' is not a date"),
        (["2024-01-30 10:00", "2024-01-31 10:00 PST", "2024-02-01"], "PST' is not a date"),
    ],
)
def test_refusals(cells, message, read):
    with pytest.raises(InputError, match=message):
        read(cells)


def test_dates_that_a_spreadsheet_half_converted_are_refused(read):
    cells = [
        datetime.date(day.year, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}"
        for day in DAYS
    ]
    with pytest.raises(InputError, match="swapped"):
        read(cells)


def test_days_as_a_spreadsheet_counts_them(read, typed, typed_new, task):
    serials, expected = [45292, 45323.5], days(["2024-01-01 00:00", "2024-02-01 12:00"])
    assert read(serials).frame["day"].tolist() == expected
    assert typed_new(read(DAYS), "day", serials).frame["day"].tolist() == expected
    frame = pd.DataFrame(dict.fromkeys(["income", "sales_to_date", "Order Date"], serials))
    assert typed(frame, task, list(frame)).frame.iloc[0].tolist() == [45292, 45292, expected[0]]


def test_the_option_settles_only_what_the_column_cannot(read):
    assert read(["01/02/2024"], dates="month-first").frame["day"].tolist() == days(["2024-01-02"])
    assert read(["13/02/2024"], dates="month-first").frame["day"].tolist() == days(["2024-02-13"])
    assert read(["24-01-15"], dates="year-first").frame["day"].tolist() == days(["2024-01-15"])


def test_the_history_settles_new_rows(read, typed_new):
    for form, expected in (("%d/%m/%Y", "2026-02-01"), ("%m/%d/%Y", "2026-01-02")):
        rows = read(DAYS.strftime(form))
        assert typed_new(rows, "day", ["01/02/2026"]).frame["day"].tolist() == days([expected])
        assert typed_new(rows, "day", ["25/02/2026"]).frame["day"].tolist() == days(["2026-02-25"])
    assert typed_new(rows, "day", [None]).frame["day"].isna().all()
    assert typed_new(rows, "day", []).frame.empty
    with pytest.raises(InputError, match="--dates"):
        typed_new(read(DAYS), "day", ["01/02/2026"])


def test_listed_as_categorical_they_stay_categories(typed, task_of, history):
    task = task_of(swap={"confounders": "categorical: [region]\nconfounders"})
    rows = typed(history.assign(region=["2024-01", "2024-02"] * 100), task)
    assert set(rows.frame["region"]) == {"2024-01", "2024-02"}


def test_the_plan_keeps_the_dates_as_they_were(recommend, history, new):
    history.assign(day=DAYS).to_csv("history.csv", index=False)
    new.assign(day=DAYS[50:56].strftime("%d %b %Y")).to_csv("new.csv", index=False)
    new.assign(day=DAYS[50:56]).to_excel("new.xlsx", index=False)
    assert recommend().status == recommend(new="new.xlsx", out="plan.xlsx").status == 0
    assert pd.read_csv("plan.csv")["day"].tolist() == DAYS[50:56].strftime("%d %b %Y").tolist()
    assert [cell.value for cell in load_workbook("plan.xlsx").active["C"][1:]] == list(DAYS[50:56])


def test_a_derived_benchmark_has_days_and_scores_a_dated_plan(cli, task, history):
    history.assign(day=DAYS).to_csv("h.csv", index=False)
    done = cli("derive", "task.yaml", "--data", "h.csv", "--out", "b.yaml", "--mechanism", "linear")
    assert "days since 1970-01-01" in " ".join((done.out + done.err).split())
    history.assign(day=DAYS, rate=9)[:2].to_csv("plan.csv", index=False)
    assert "2 of 2" in cli("score", "b.yaml", "--plan", "plan.csv").out
