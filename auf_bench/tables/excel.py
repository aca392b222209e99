"""A sheet of an xlsx workbook as a table, with what its formats and merged cells add to it."""

import datetime
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import WorkSheetParser

from auf_bench.errors import InputError, listed, unknown
from auf_bench.tables.cells import Table, fold
from auf_bench.tables.layout import HEADER_ROWS, Header, find_header


def read_workbook(path: Path, sheet: str | None, names: list[str]) -> Table:
    """The named sheet, or else the one that has the columns `names`."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book, merges = load_workbook(file, read_only=True, data_only=True), list[Any]()
        title = _choose(book, sheet, names, path)
        rows = dict(_rows(book[title], merges))
    for merge in merges:  # a merged cell speaks for each of its rows
        if (value := rows.get(merge.min_row, {}).get(merge.min_col)) is not None:
            for number in filter(rows.__contains__, range(merge.min_row, merge.max_row + 1)):
                rows[number][merge.min_col] = value
    frame = pd.DataFrame(list(rows.values()), list(rows), dtype=object).sort_index(axis=1)
    tall = {n for m in merges for n in range(m.min_row, m.max_row) if n + 1 in rows}
    header = _header(frame, names, tall)
    frame = frame.iloc[header.row + 1 :].set_axis(header.names, axis=1)
    return Table(f"{path}#{title}" if len(book.worksheets) > 1 else str(path), frame)


def _header(frame: pd.DataFrame, names: list[str], tall: set[int]) -> Header:
    head = frame.iloc[:HEADER_ROWS].fillna("").map(str).to_numpy().tolist() or [[]]
    return find_header(head, names, frame.index.isin(tall).nonzero()[0])


def _choose(book: Any, wanted: str | None, names: list[str], path: Path) -> str:
    titles: list[str] = [sheet.title for sheet in book.worksheets]
    if wanted is not None:
        if found := [title for title in titles if fold(title) == fold(wanted)]:
            return found[0]
        raise InputError(f"{path}: {unknown('sheet', wanted, titles)}")
    scores = {}
    for title in (title for title in titles if book[title].sheet_state == "visible"):
        if head := [row for _, row in islice(_rows(book[title], []), HEADER_ROWS)]:
            scores[title] = _header(pd.DataFrame(head).sort_index(axis=1), names, set()).matches
    best = [title for title, score in scores.items() if score == max(scores.values())] or titles
    if len(best) > 1 and scores.get(best[0]) == len(names):
        remedy = f'Name one, as in "{path}#{best[0]}".'
        raise InputError(f"{path}: any of the sheets {listed(best)} could be meant. {remedy}")
    return best[0]


def _rows(sheet: Any, merges: list[Any]) -> Iterator[tuple[int, dict[int, Any]]]:
    """The filled cells of each row, by number. At the end, merged ranges are added to `merges`.

    openpyxl's public readers make a cell for every gap, or lose the merges; its parser does not.
    """
    book, formats = sheet.parent, dict[int, str]()
    with sheet._get_source() as source:
        dates = book.epoch, book._date_formats, book._timedelta_formats
        parser = WorkSheetParser(source, sheet._shared_strings, True, *dates)
        for number, cells in parser.parse():
            row = {}
            for cell in (c for c in cells if c["value"] is not None and str(c["value"]).strip()):
                if (style := cell["style_id"]) not in formats:
                    # Without its literal text, in which a % scales nothing.
                    shown = ReadOnlyCell(sheet, **cell).number_format or ""
                    formats[style] = re.sub(r'"[^"]*"|[\\_*].|\[[^]]*]', "", shown)
                row[cell["column"]] = _shown(cell["value"], formats[style])
            if row:
                yield number, row
    merges += parser.merged_cells.mergeCell if parser.merged_cells else []


def _shown(value: Any, pattern: str) -> Any:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if "%" in pattern and type(value) in (int, float):
        return re.sub(r"\.\d{3}$", r"\g<0>0", f"{value * 100:.15g}") + "%"  # 1.234 is ambiguous
    is_padded = type(value) is int and len(pattern) > 1 and not pattern.strip("0")
    return str(value).zfill(len(pattern)) if is_padded else value
