"""Tables as people save them give the clean file's plan, or a message that names the cause."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from auf_bench import InputError
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import read_rows

PLANNED = ["income", "rate", "plan", "p_success", "p_no_action", "support"]


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def formatted(frame, **formats):
    return frame.assign(**{k: frame[k].map(f) for k, f in formats.items() if k in frame})


def german(value):
    return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))


def with_total(frame):
    total = frame.sum(numeric_only=True).to_frame().T.assign(region="Total")
    return csv(pd.concat([frame, total]))


def shouted(frame):
    frame = frame.rename(columns=lambda name: f" {name.upper()} ")
    return csv(frame.map(lambda v: f" {v.title()}\xa0" if isinstance(v, str) else v))


TEXTS = {
    "tabs": lambda f: csv(f, sep="\t"),
    "semicolons": lambda f: csv(f, sep=";", decimal=","),
    "separator line": lambda f: "sep=;\n" + csv(f, sep=";"),
    "quoted decimal commas": lambda f: csv(f, decimal=","),
    "mark": lambda f: "\ufeff" + csv(f),
    "windows": lambda f: csv(f.assign(lieu="Genève €")).replace("\n", "\r\n").encode("cp1252"),
    "utf-16": lambda f: csv(f, sep="\t").encode("utf-16"),
    "title": lambda f: "Loans, by region; 2024\nIncome\n\n" + csv(f),
    "blank rows": lambda f: csv(f).replace("\n", "\n\n,\n"),
    "case and spaces": shouted,
    "spaces before quotes": lambda f: csv(f, quoting=1).replace(",", ", "),
    "thousands": lambda f: csv(formatted(f, income="{:,.0f}".format)),
    "dollars": lambda f: csv(formatted(f, income="${:,.2f}".format, profit="{:+.0f} USD".format)),
    "euros": lambda f: csv(formatted(f, income=lambda v: f"{german(v)} €"), sep=";", decimal=","),
    "dots for thousands": lambda f: csv(
        formatted(f, income=lambda v: german(v)[:-3]), sep=";", decimal=","
    ),
    "brackets": lambda f: csv(formatted(f, profit=lambda v: f"({-v})" if v < 0 else v)),
    "percent": lambda f: csv(formatted(f, rate="{}%".format, repayment="{:.1%}".format)),
    "totals": with_total,
    "footnote": lambda f: csv(f) + "\nSource: the ledger\n",
    "joined files": lambda f: csv(f[:3]) + csv(f[3:]),
    "trailing separators": lambda f: csv(f).replace("\n", ",\n").replace(",\n", "\n", 1),
    "unused columns": lambda f: csv(pd.concat([f.assign(x='a\n"b"'), f.assign(x=1).x], axis=1)),
    "short rows": lambda f: csv(f).replace("\n", ",note\n", 2),
}


@pytest.mark.parametrize("form", TEXTS)
def test_text_form_gives_the_clean_plan(form, recommend, history, new):
    assert recommend(out="clean.csv").status == 0
    for name, frame in (("history.csv", history), ("new.csv", new)):
        content = TEXTS[form](frame)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    result = recommend()
    assert result.status == 0, result.err
    plan = pd.read_csv("plan.csv").rename(columns=str.lower)
    pd.testing.assert_frame_equal(plan[PLANNED], pd.read_csv("clean.csv")[PLANNED])


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_binary_formats_in_and_out(suffix, recommend, history, new):
    recommend()
    kind = "excel" if suffix == "xlsx" else suffix
    getattr(history, f"to_{kind}")(f"h.{suffix}")
    getattr(new.assign(id="007"), f"to_{kind}")(f"n.{suffix}")
    assert recommend(data=f"h.{suffix}", new=f"n.{suffix}", out=f"p.{suffix}").status == 0
    options = {"dtype": {"id": str}, "engine": "openpyxl"} if suffix == "xlsx" else {}
    plan = getattr(pd, f"read_{kind}")(f"p.{suffix}", **options)
    expected = pd.read_csv("plan.csv")[PLANNED]
    pd.testing.assert_frame_equal(plan[PLANNED], expected, check_dtype=False)
    assert set(plan["id"]) == {"007"}


def test_workbook_with_cover_title_and_percent_format(task, history):
    book = Workbook()
    book.active.append(["About these loans"])
    sheet = book.create_sheet("Loans")
    for row in (["Loans in 2024"], [], list(history)):
        sheet.append(row)
    for row in history.assign(rate=history["rate"] / 100).itertuples(index=False):
        sheet.append(row)
        for name in ("rate", "repayment"):
            sheet.cell(sheet.max_row, list(history).index(name) + 1).number_format = "0.0%"
    book.save("book.xlsx")
    pd.testing.assert_frame_equal(read_rows(Path("book.xlsx"), task).frame[list(history)], history)

    book.copy_worksheet(sheet).delete_rows(10, 500)
    book.save("book.xlsx")
    with pytest.raises(InputError, match=r'Name one, as in "book.xlsx#Loans"'):
        read_rows(Path("book.xlsx"), task)
    assert len(read_rows(Path("book.xlsx#loans copy"), task).frame) == 6


def test_workbook_formats_pass_through_as_shown(recommend):
    book = Workbook()
    book.active.append(["id", "share", "region", "income"])
    book.active.append([42, 0.125, "north", 40000])
    book.active["A2"].number_format, book.active["B2"].number_format = "00000", "0.0%"
    book.save("new.xlsx")
    recommend(new="new.xlsx")
    assert Path("plan.csv").read_text().splitlines()[1].startswith("00042,12.5%,north,40000,")


def test_accents_and_spaces_in_names_and_the_category_na(recommend, task_of, history, new):
    recommend(out="clean.csv")
    names = {"profit": "Bénéfice net (€)", "region": "Région"}
    task_of(swap={"profit": "`bénéfice net (€)`", "region": "région"})
    for name, frame in (("history.csv", history), ("new.csv", new)):
        frame = frame.replace("north", "NA").rename(columns=names)
        frame.to_csv(name, index=False, sep=";", encoding="cp1252")
    assert "200 of 200" in recommend().out
    plan = pd.read_csv("plan.csv", keep_default_na=False)
    assert "NA" in set(plan["Région"])
    pd.testing.assert_frame_equal(plan[PLANNED], pd.read_csv("clean.csv")[PLANNED])


def test_other_encodings_are_named_by_option(task, history):
    history.replace("north", "Москва").to_csv("h.csv", index=False, encoding="cp1251")
    rows = read_rows(Path("h.csv"), task, reading=Reading(encoding="windows-1251"))
    assert "Москва" in set(rows.frame["region"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_unused_columns_stay_text(suffix, recommend, new):
    texts = ["007", "=1+1", "-5", "@x, y", "1e3", "NA"]
    new.assign(**{"=note": texts, "Rate": 1, "rate_current": 2}).to_csv("new.csv", index=False)
    recommend(out=f"plan.{suffix}")
    if suffix == "csv":
        plan = pd.read_csv("plan.csv", dtype=str, keep_default_na=False)
        assert list(plan["'=note"]) == ["007", "'=1+1", "-5", "'@x, y", "1e3", "NA"]
        assert list(plan)[3:7] == ["Rate_current_2", "rate_current", "rate", "plan"]
    else:
        cells = load_workbook("plan.xlsx").active["C"]
        assert [(c.value, c.data_type) for c in cells] == [(t, "s") for t in ["=note", *texts]]


def cell(frame, name, value, row=3):
    frame = frame.astype(object)
    frame.loc[row, name] = value
    return csv(frame)


FAULTS = {
    r"row 5, column 'income': 'lots' is not a number": lambda f: cell(f, "income", "lots"),
    r"row 7, column 'rate': 'inf'": lambda f: "Title\n\n" + cell(f, "rate", np.inf),
    r"'1e999' is not a finite": lambda f: cell(f, "rate", "1e999"),
    r"'7,5' has another decimal mark": lambda f: cell(f, "rate", "7,5"),
    r"has no percent sign": lambda f: cell(formatted(f, rate="{}%".format), "rate", 0.07),
    r"'£5' is not in \$": lambda f: cell(formatted(f, profit="${}".format), "profit", "£5"),
    r'add --missing "stability=999"': lambda f: cell(f, "stability", 999),
    r'add --missing "income=-99"': lambda f: cell(f, "income", -99),
    r"far from the other values": lambda f: cell(f, "income", 4e12),
    r"sum of the cells above": lambda f: cell(f, "income", f["income"][:199].sum(), 199),
    r"row 2 has 8 cells, but the header has 7": lambda f: csv(f).replace("\n", "\nx,", 1),
    r"row 5 has 7 cells.*missing from the middle": lambda f: cell(
        f.assign(note="n"), "stability", "@"
    ).replace("@,", ""),
    r"row 5: a cell opens a quote": lambda f: cell(f, "profit", "@").replace("@", '"1'),
    r"columns 2, 8 are all called 'income'": lambda f: csv(pd.concat([f, f["income"] + 1], axis=1)),
    r"unknown column 'profit'. Did you mean 'profits'": lambda f: csv(
        f.rename(columns={"profit": "profits"})
    ),
    r"'region' has 200 different values": lambda f: csv(f.assign(region=f.index.map("c{}".format))),
    r"unknown value 'basic'": lambda f: csv(f.replace({"basic": "b", "plus": "p"})),
    r"every one of the 200 rows has a blank.*stability: 200": lambda f: csv(f.assign(stability="")),
    r"a header but no rows": lambda f: csv(f[:0]),
    r"this file is empty": lambda f: "",
}


@pytest.mark.parametrize("message", FAULTS)
def test_fault_is_named(message, task, history):
    Path("h.csv").write_text(FAULTS[message](history), encoding="utf-8")
    with pytest.raises(InputError, match=f"^h.csv: .*{message}"):
        read_rows(Path("h.csv"), task)


@pytest.mark.parametrize("name", ["h.xlsx", "h.parquet", "h.xls", "h.csv"])
def test_damaged_file_is_refused(name, task):
    Path(name).write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match=f"^{name}: "):
        read_rows(Path(name), task)


def test_blanks_and_codes_are_counted(recommend, history):
    history = history.astype(object)
    history.loc[:2, "income"] = ["", "n/a", "#N/A"]
    history.loc[2:3, "stability"] = 999
    history.assign(unused=None).to_csv("history.csv", index=False)
    result = recommend("--missing", "Stability=999")
    assert "200 of 200" in result.out
    assert "rows with blanks are used (income: 3, stability: 2)" in result.out
    assert "(income: 3)" in recommend("--missing", "stability=none").out


@pytest.mark.parametrize("level", ["total", "average"])
def test_category_named_like_a_summary_is_a_row(level, recommend, history):
    history.replace("coast", level).to_csv("history.csv", index=False)
    Path("new.csv").write_text(f"region,income\nnorth,30000\nsouth,35000\n{level},51000\n")
    recommend()
    assert list(pd.read_csv("plan.csv")["support"]) == ["ok"] * 3
