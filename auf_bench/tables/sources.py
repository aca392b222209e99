"""A file or a DataFrame as a table of cells, without the rows that are not data."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.tables.cells import Cells, Reading, Table, fold
from auf_bench.tables.csv import read_delimited
from auf_bench.tables.numbers import Numerals

_WORKBOOKS = (".xlsx", ".xlsm")
_UNREAD = (".xls", ".xlsb", ".ods", ".numbers", ".gz", ".zip", ".json", ".pdf")
_SUMMARY = re.compile(
    r"(grand )?totals?|sum|summe|gesamt(summe|ergebnis)?|totale|somme"
    r"|average|avg|mean|median|mittelwert|moyenne"
)
_REMARK = re.compile(r"^[#*(]|: |[^\W\d]{2}\S* \S+ \S")
_SUBTOTAL = r"(?i)^(sub[ -]?total|grand total|zwischensumme)\b"
_FOOTER_ROWS = 10


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """`book.xlsx#Sheet` as its file and its sheet."""
    found = re.fullmatch(r"(?is)(.*\.xls[xm])#(.+)", path.name)
    return (path.with_name(found[1]), found[2]) if found and not path.exists() else (path, None)


def read_table(path: Path, names: Sequence[str], reading: Reading) -> Table:
    """The table in a CSV, TSV, xlsx or Parquet file. `names` help to find its header."""
    path, sheet = split_sheet(path)
    suffix = path.suffix.lower()
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no file {str(path)!r}. Check the path.")
    if suffix in _UNREAD:
        raise InputError(f"{path}: cannot read {suffix} files. Save it as CSV, xlsx or Parquet.")
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in _WORKBOOKS:
        from auf_bench.tables.excel import read_workbook

        return _tidied(read_workbook(path, sheet, names))
    return _tidied(read_delimited(path, names, reading.encoding))


def from_frame(frame: object, source: str) -> Table:
    """A DataFrame as a table, whose messages name rows by their index."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{source} must be a pandas DataFrame, got {type(frame).__name__}.")
    return Table(source, frame)


def _read_parquet(path: Path) -> Table:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(path) as file:
            # Whole numbers beside nulls must not become floats, which would round long IDs.
            kinds = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
            frame = file.read().to_pandas(types_mapper=kinds.get)
    except pa.ArrowException as error:
        raise InputError(f"{path}: cannot read this as a Parquet file: {error}") from None
    frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
    frame.index += 1
    return Table(str(path), frame)


def _tidied(table: Table) -> Table:
    """Drop blank rows and columns, repeated headers, totals, and notes under the table."""
    columns = [Cells.of(column) for _, column in table.frame.items()]
    used = [i for i, cells in enumerate(columns) if table.header[i] or not cells.blank.all()]
    if not used:
        return table
    frame, columns = table.frame.iloc[:, used], [columns[i] for i in used]
    filled = np.sum([~cells.blank for cells in columns], axis=0)
    # In a table of one column, a quoted empty cell is a row whose value is blank.
    keep = frame.iloc[:, 0].notna().to_numpy(copy=True) if len(used) == 1 else filled > 0
    headers = zip(columns, used, strict=True)
    keep &= ~np.all([pc.equal(cells.text, table.header[i]) for cells, i in headers], axis=0)
    extra = np.array(pc.match_substring_regex(columns[0].text, _SUBTOTAL))
    for row in np.flatnonzero(keep)[::-1][:_FOOTER_ROWS]:
        if not (extra[row] or _is_summary(columns, row) or _is_note(columns, filled, row)):
            break
        extra[row] = True
    note = f"{table.source}: left out as totals or notes: row {listed(frame.index[extra])}."
    return replace(table, frame=frame[keep & ~extra], notes=(note,) if extra.any() else ())


def _is_summary(columns: list[Cells], row: int) -> bool:
    """Whether a last row opens with a label such as Total that is not meant as a category."""
    first = next((cells for cells in columns if not cells.blank[row]), columns[0])
    text = first.text[row].as_py()
    if not _SUMMARY.fullmatch(fold(text).strip(":.")) or text in first.text[:row].unique().tolist():
        return False
    among_numbers = Numerals(first).is_number.sum() > max(row / 2, 1)
    return among_numbers or any(_sums_up(cells, row) for cells in columns if cells is not first)


def _sums_up(cells: Cells, row: int) -> bool:
    """Whether a cell holds the sum, mean or median of those above it, or a formula's blank."""
    if cells.blank[row]:
        return row > _FOOTER_ROWS and not cells.blank[:row].all()
    found = Numerals(cells)
    for values in map(found.values, ".,"):
        above = values[:row][np.isfinite(values[:row])]
        # Summaries that stand above this one are left out of it.
        for part in (above[: len(above) - skip] for skip in range(3) if len(above) - skip > 1):
            summaries = [part.sum(), part.mean(), np.median(part)]
            if np.ptp(part) and np.isclose(values[row], summaries, rtol=1e-3, atol=0).any():
                return True
    return False


def _is_note(columns: list[Cells], filled: Array, row: int) -> bool:
    """Whether a last row is a remark alone in the first column, unlike the cells above it."""
    text = columns[0].text[row].as_py()
    if len(columns) == 1 or filled[row] > 1 or not _REMARK.search(text):
        return False
    above = columns[0].text.filter(filled > 1)
    return bool(filled[row - 1] == 0 or not pc.any(pc.match_substring(above, " ")).as_py())
