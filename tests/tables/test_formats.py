"""File formats, the layouts of workbooks, and what passes through to the plan."""

import datetime
import gzip
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from openpyxl import Workbook, load_workbook

from auf_bench import InputError
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import read_rows
from auf_bench.tables.sources import read_table


def assert_reads_as(name, task, history):
    rows = read_rows(Path(name), task)
    pd.testing.assert_frame_equal(rows.frame[list(history)], history.reset_index(drop=True))
    return rows


def save(rows, merges=(), cells=()):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    for place, value in dict(cells).items():
        book.active[place] = value
    book.save("h.xlsx")


def with_subtotals(history, label):
    """Sorted by region, with a row of sums under each and a grand total at the end."""
    parts = []
    for name, part in history.groupby("region"):
        parts += [part, part.sum(numeric_only=True).to_frame().T.assign(region=label.format(name))]
    total = history.sum(numeric_only=True).to_frame().T.assign(region=label and "Grand Total")
    return pd.concat([*parts, total])


WRITERS = {
    "h.dta": lambda f, name: f.astype({"region": "category"}).to_stata(name, write_index=False),
    "h.xpt": lambda f, name: pyreadstat.write_xport(f, name),
    "h.sav": lambda f, name: pyreadstat.write_sav(f, name),
    "h.feather": lambda f, name: f.to_feather(name),
    "h.jsonl": lambda f, name: f.to_json(name, orient="records", lines=True),
    "h.ndjson.gz": lambda f, name: f.to_json(name, orient="records", lines=True),
    "h.csv.gz": lambda f, name: f.to_csv(name, index=False),
    "h.tsv.bz2": lambda f, name: f.to_csv(name, index=False, sep="\t"),
    "H.CSV.XZ": lambda f, name: f.to_csv(name, index=False),
    "h.zip": lambda f, name: f.to_csv(name, index=False),
    "row names.tsv": lambda f, name: f.to_csv(name, sep="\t", index_label=False),
    "write.csv": lambda f, name: f.to_csv(name, quoting=2),
    "write.table.txt": lambda f, name: f.rename("r{}".format).to_csv(
        name, sep=" ", quoting=2, index_label=False
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(name, task, history):
    history.loc[0, "profit"] = 0
    WRITERS[name](history, name)
    assert assert_reads_as(name, task, history).encoding is None


@pytest.mark.parametrize("text", ["id,income\n1,7,5\n2,8,1\n", "income,x\n300,7,5\n420,8,1\n"])
def test_an_extra_cell_in_every_row_is_not_always_a_row_name(text, task):
    Path("h.csv").write_text(text)
    with pytest.raises(InputError, match="row 2 has 3 cells"):
        read_rows(Path("h.csv"), task, ["income"])


@pytest.mark.parametrize("name", ["h.rds", "h.xls", "h.json.gz", "h.pickle", "h.csv", "h"])
def test_an_unread_format_is_named_as_such(name, task):
    Path(name).write_bytes(gzip.compress(np.random.default_rng(0).bytes(3000)))
    with pytest.raises(InputError, match=r"(cannot read|nor a format).*Save it as CSV") as refusal:
        read_rows(Path(name), task)
    assert "encoding" not in str(refusal.value)


@pytest.mark.parametrize("suffix", ["dta", "xpt", "sas7bdat", "sav", "feather", "csv.gz", "zip"])
def test_a_damaged_file_is_refused(suffix, task):
    Path(f"h.{suffix}").write_bytes(np.random.default_rng(0).bytes(3000))
    with pytest.raises(InputError, match=r"cannot read this as a \.\w+ file"):
        read_rows(Path(f"h.{suffix}"), task)


def test_a_cut_transport_file_is_refused(task, history):
    pyreadstat.write_xport(history, "h.xpt")
    Path("h.xpt").write_bytes(Path("h.xpt").read_bytes()[:-720])
    with pytest.raises(InputError, match="cut short"):
        read_rows(Path("h.xpt"), task)


def test_a_fault_in_json_lines_names_its_line(task):
    Path("h.jsonl").write_text('{"income": 1}\n\n{"income": }\n')
    with pytest.raises(InputError, match="line 3"):
        read_rows(Path("h.jsonl"), task, ["income"])


def test_an_archive_of_several_files_is_refused(task):
    with zipfile.ZipFile("h.zip", "w") as archive:
        archive.writestr("a.csv", "x\n1")
        archive.writestr("b.csv", "x\n2")
    with pytest.raises(InputError, match=r"a\.csv.*b\.csv"):
        read_rows(Path("h.zip"), task)


@pytest.mark.parametrize(
    ("saved", "named", "reported"),
    [("cp1252", None, "cp1252"), ("cp1251", "windows-1251", "cp1251"), ("utf-16", None, None)],
)
def test_an_encoding_other_than_unicode_is_named(saved, named, reported, task, history):
    history.replace("north", "«nord»").to_csv("h.csv", index=False, encoding=saved)
    rows = read_rows(Path("h.csv"), task, reading=Reading(encoding=named))
    assert rows.encoding == rows.reader.table.encoding == reported
    assert "«nord»" in set(rows.frame["region"])


def test_merged_cells_speak_for_each_of_their_rows(task, history):
    history = history.sort_values(["region", "plan"])
    history.set_index(["region", "plan", "rate"]).to_excel("h.xlsx")
    assert load_workbook("h.xlsx").active.merged_cells.ranges
    assert_reads_as("h.xlsx", task, history)


def test_headers_of_two_rows(task, task_of, history):
    names, rows = list(history), history.to_numpy().tolist()
    upper, lower = [names[0], "Case", None, "Loan"], [None, *names[1:]]
    for merges in ((), ("A1:A2", "B1:C1", "D1:G1")):
        save([upper, lower, *rows], merges)
        assert_reads_as("h.xlsx", task, history)
        assert read_table(Path("h.xlsx"), [], Reading()).header == names
    assert len(read_table(Path("h.xlsx"), names[:1], Reading()).frame) == 200

    Path("h.csv").write_text("Now,,Then,\nincome,debt,income,debt\n1,2,3,4\n")
    rows = read_rows(Path("h.csv"), task, ["then_debt", "Now income"])
    assert rows.frame.to_numpy().tolist() == [[4, 1]]


def test_a_row_of_units_is_left_out(task, history):
    units = [{"income": "EUR", "rate": "per year"}.get(name) for name in history]
    save([list(history), units, *history.to_numpy().tolist()])
    assert "row 2" in assert_reads_as("h.xlsx", task, history).notes[0]


@pytest.mark.parametrize("label", ["{} Total", "Total {}", "Subtotal", "Total", "{} Ergebnis"])
def test_subtotals_are_left_out(label, task, history):
    with_subtotals(history, label).to_excel("h.xlsx", index=False)
    rows = assert_reads_as("h.xlsx", task, history.sort_values("region", kind="stable"))
    assert "left out as totals" in rows.notes[0]


def test_subtotals_without_a_label_are_no_cases(typed, task, history):
    frame = typed(with_subtotals(history, ""), task).frame
    assert frame["profit"].count() == frame["income"].count() == 200


@pytest.mark.parametrize("name", ["Total Wine", "Mean Street", "north total", "Total"])
def test_a_name_like_a_total_is_a_row(name, task, history):
    history.loc[[50, 120], "region"] = name
    history.loc[50, "stability"] = history["stability"].median()
    history.to_csv("h.csv", index=False)
    assert_reads_as("h.csv", task, history)


@pytest.mark.parametrize("stray", [" ", "x"])
@pytest.mark.parametrize("places", [["XFD1048576"], ["A1048576", "XFD1"], ["ZZ9"]])
def test_far_cells_cost_nothing(places, stray, task, history):
    save([list(history), *history.to_numpy().tolist()], cells=dict.fromkeys(places, stray))
    rows = assert_reads_as("h.xlsx", task, history)
    assert np.less_equal(rows.reader.table.frame.shape, (200, 8)).all()


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_unused_columns_pass_through(suffix, recommend, new):
    ids = pd.array([12345678901234567 + i for i in range(5)] + [None], dtype="Int64")
    unused = {"id": ids, "blob": b"\xff\x00", "tags": [[1, 2]] * 6, "sum": Decimal("1.10")}
    new.assign(**unused, at=datetime.time(9, 30)).to_parquet("new.parquet")
    done = recommend(new="new.parquet", out=f"plan.{suffix}")
    assert done.status == 0, done.err
    plan = read_table(Path(f"plan.{suffix}"), ["id"], Reading()).frame
    assert [int(value) for value in plan["id"].dropna()] == list(ids[:5])
    assert set(plan["blob"]) == {b"\xff\x00" if suffix == "parquet" else "ff00"}


def test_long_ids_in_json_lines_stay_whole(recommend):
    row = '{"region": "north", "income": 40000, "id": %s}\n'
    Path("new.jsonl").write_text(row % 12345678901234567 + row % "null")
    assert recommend(new="new.jsonl").status == 0
    assert "12345678901234567" in Path("plan.csv").read_text()


def test_score_reads_a_plan_whose_names_look_like_formulas(cli):
    Path("b.yaml").write_text(
        "variables:\n  '@x': uniform(0, 1)\n  '=a': uniform(0, 1)\n"
        "  y: '`=a` + `@x` + normal(0, 0.2)'\n"
        "context: ['@x']\nactions: {'=a': {min: 0, max: 1}}\ngoal: y > 1\n"
    )
    assert cli("sample", "b.yaml", "--out", "h.csv").status == 0
    Path("new.csv").write_text("@x\n0.5\n")
    files = ["--data", "h.csv", "--for", "new.csv", "--out", "plan.csv"]
    assert cli("recommend", "b.yaml", *files, "--method", "care").status == 0
    assert "1 of 1" in cli("score", "b.yaml", "--plan", "plan.csv").out
