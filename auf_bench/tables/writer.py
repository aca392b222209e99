"""Writing a table as CSV, TSV, xlsx or Parquet, so that text stays text in a spreadsheet."""

import datetime
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from auf_bench.atomic import replacing
from auf_bench.errors import InputError, listed

_FORMULA = r"^[=+\-@]"
_NUMBER = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_SHEET_ROWS = 1_048_575


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if re.match(_FORMULA, text) and not re.fullmatch(_NUMBER, text) else text


def unescape_cell(text: str) -> str:
    """The inverse of `escape_cell`."""
    return text[1:] if text[:1] == "'" and escape_cell(text[1:]) == text else text


def as_text(column: "pd.Series") -> "pd.Series":
    """Any column as text, with bytes in hexadecimal. A missing value stays missing."""
    if column.dtype.kind in "OS" and not isinstance(column.dtype, pd.StringDtype):
        cells = [cell.hex() if isinstance(cell, bytes) else cell for cell in column.tolist()]
        column = pd.Series(cells, dtype=object)
    return column.astype("str").reset_index(drop=True)


def check_table_path(path: Path) -> None:
    """Refuse a path that `write_table` cannot use, before any work is spent on it."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'table.csv'}.")
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"{path}: a table's name must end in one of {listed(_WRITERS)}.")


def write_table(frame: pd.DataFrame, path: Path) -> None:
    """Write `frame`, without its index, atomically and in the format that the suffix names."""
    check_table_path(path)
    if path.suffix.lower() == ".xlsx" and len(frame) > _SHEET_ROWS:
        raise InputError(f"{path}: a sheet holds only {_SHEET_ROWS:,} rows. Use .csv or .parquet.")
    with replacing(path) as scratch:
        _WRITERS[path.suffix.lower()](frame, scratch)


def _arrow(column: "pd.Series") -> Any:
    """The column with nulls for missing values. One of mixed types becomes text."""
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        return pa.array(as_text(column), from_pandas=True)


def _write_delimited(frame: pd.DataFrame, path: Path, separator: str) -> None:
    columns = [_fields(column) for _, column in frame.items()]
    # Older releases of Python leave a carriage return unquoted unless the lines end in one.
    has_return = any(column.str.contains("\r", regex=False).any() for column in columns)
    header, end = [escape_cell(str(name)) for name in frame], "\r\n" if has_return else "\n"
    fields = pd.DataFrame(dict(enumerate(columns)))
    fields.to_csv(path, sep=separator, header=header, index=False, lineterminator=end)


def _fields(column: "pd.Series") -> "pd.Series":
    """Numbers in their shortest form (7, not 7.0), and text that a spreadsheet will not run."""
    values = _arrow(column)
    if pa.types.is_floating(values.type) or pa.types.is_integer(values.type):
        return pd.Series(values.cast(pa.string()), dtype="str")
    text = as_text(column)
    return text.mask(text.str.contains(_FORMULA) & ~text.str.fullmatch(_NUMBER), "'" + text)


def _write_parquet(frame: pd.DataFrame, path: Path) -> None:
    pq.write_table(pa.table([_arrow(c) for _, c in frame.items()], list(map(str, frame))), path)


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    sheet = (book := Workbook(write_only=True)).create_sheet("Sheet1")
    sheet.freeze_panes = "A2"

    def cell(value: Any) -> Any:
        # A sheet has no dates before 1900 or in a time zone, and rounds long whole numbers.
        is_date = isinstance(value, datetime.date) and value.year >= 1900
        is_number = isinstance(value, int | float) and abs(value) < 1e15
        if value is None or is_number or (is_date and getattr(value, "tzinfo", None) is None):
            return value
        value = value.hex() if isinstance(value, bytes) else str(value)
        text = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        text.data_type = "s"  # never a formula or an error code
        return text

    sheet.append([cell(str(name)) for name in frame.columns])
    for row in frame.astype(object).where(frame.notna(), None).to_numpy().tolist():
        sheet.append([cell(value) for value in row])
    book.save(path)


_WRITERS: dict[str, Callable[[pd.DataFrame, Path], None]] = {
    ".csv": partial(_write_delimited, separator=","),
    ".tsv": partial(_write_delimited, separator="\t"),
    ".xlsx": _write_workbook,
    ".parquet": _write_parquet,
}
