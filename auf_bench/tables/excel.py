"""A sheet of an xlsx workbook as a table, with what its number formats add to the values."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook

from auf_bench.errors import InputError, listed, unknown
from auf_bench.tables.cells import (
    HEADER_SEARCH_ROWS,
    Percent,
    Table,
    count_matches,
    find_header,
    fold,
)


def read_workbook(path: Path, sheet: str | None, names: Sequence[str]) -> Table:
    """The named sheet, or else the one that has the columns `names`."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            book = load_workbook(file, read_only=True, data_only=True)
            title = _choose(book, sheet, names, path)
            rows = list(_rows(book[title]))
        except InputError:
            raise
        except Exception as error:  # a damaged workbook fails in the zip, XML or cell reader
            raise InputError(
                f"{path}: cannot read this as an xlsx workbook ({error}). Save it again as xlsx, "
                "without a password, or as CSV."
            ) from None
    start = find_header(rows, names)
    cells = pd.DataFrame(rows[start:] or [[]], dtype=object)
    frame = cells.iloc[1:].set_axis(["" if pd.isna(c) else str(c) for c in cells.iloc[0]], axis=1)
    frame.index += start + 1
    return Table(f"{path}#{title}" if len(book.worksheets) > 1 else str(path), frame)


def _choose(book: Any, wanted: str | None, names: Sequence[str], path: Path) -> str:
    titles: list[str] = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if found := [title for title in titles if fold(title) == fold(wanted)]:
            return found[0]
        raise InputError(f"{path}: {unknown('sheet', wanted, titles)}")
    scores = {}
    for title in (title for title in titles if book[title].sheet_state == "visible"):
        if head := [row for row in islice(_rows(book[title]), HEADER_SEARCH_ROWS) if row]:
            scores[title] = max(count_matches(row, names) for row in head)
    best = [title for title, score in scores.items() if score == max(scores.values())] or titles
    if len(best) > 1 and scores.get(best[0]) == len(names):
        raise InputError(
            f"{path}: the sheets {listed(best)} all have the task's columns. Name one, as in "
            f'"{path}#{best[0]}".'
        )
    return best[0]


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs record a wrong size
    for cells in sheet.iter_rows():
        row = [_value(cell) for cell in cells]
        while row and row[-1] is None:
            row.pop()
        yield row


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    pattern = _placeholders(cell.number_format or "")
    if "%" in pattern:
        return Percent(f"{value * 100:.15g}")
    if isinstance(value, int) and re.fullmatch("00+", pattern):
        return str(value).zfill(len(pattern))
    return value


@cache
def _placeholders(number_format: str) -> str:
    """A number format without its literal text, in which a % scales nothing."""
    return re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", number_format)
