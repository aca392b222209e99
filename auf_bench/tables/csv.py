"""Delimited text as a table: its separator, and rows of uneven length."""

import csv
import io
import re
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.tables.cells import Table
from auf_bench.tables.layout import HEADER_ROWS, Header, find_header

_HEAD_CHARACTERS = 1 << 20
_BATCH_ROWS = 200  # more would keep the garbage collector busy
_ROWS = pa.large_list(pa.large_string())
_reader = partial(csv.reader, skipinitialspace=True)
_ID = re.compile(r"(?i)(id|\bno|\bnr|number|index|row|#)\W*$")


def read_delimited(text: str, source: str, names: list[str], encoding: str | None) -> Table:
    """Every cell as text. An empty cell is missing, unless it is all that its row has."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    layouts = {s: _layout(text[:_HEAD_CHARACTERS], s, names) for s in ",;\t| "}
    separator = max(layouts, key=lambda s: layouts[s][0])
    _, (above, header, _), start = layouts[separator]
    separator = separator if len(header) > 1 else "\t"  # in a lone column, 1,5 is one cell
    frame = _cells(text[start:], separator, width := len(header), source, first := above + 2)
    sizes = frame.count(axis=1).to_numpy()
    extra = frame.iloc[:, width:].fillna("").map(str.strip).ne("").any(axis=1).to_numpy()
    if extra.any() and {*sizes} <= {0, width + 1} and _has_row_names(frame, header, text[start]):
        header, width, extra = ["", *header], width + 1, np.zeros_like(extra)
    full = np.maximum.accumulate(np.where(sizes == width, np.arange(len(sizes)), -1))
    short = (sizes > 1) & (sizes < width) & (full >= 0)
    cells = frame.to_numpy() if short.any() else np.empty(0)
    for row in np.flatnonzero(extra | short):
        fault = f"{source}: row {first + row} has {sizes[row]} cells, but the header has {width}"
        if extra[row]:
            remedy = "Put quotes around a value that holds the separator, or name the extra column."
            raise InputError(f"{fault}. {remedy}")
        if _is_shifted(cells[row][: sizes[row]], cells[full[row]][:width]):
            remedy = "Write a blank cell as two separators."
            raise InputError(f"{fault}, and one seems to be missing from the middle. {remedy}")
    frame = frame.iloc[:, :width].set_axis(header, axis=1).set_axis(frame.index + first)
    return Table(source, frame.mask(frame == "") if width > 1 else frame, separator, (), encoding)


def _layout(head: str, separator: str, names: list[str]) -> tuple[tuple[int, ...], Header, int]:
    """How well this separator fits, the header under it, and the offset at which the rows start."""
    stream = io.StringIO(head, newline="")
    found = [(r, stream.tell()) for r in islice(_reader(stream, delimiter=separator), HEADER_ROWS)]
    header = find_header([row for row, _ in found], names)
    even = sum(len(row) == len(header.names) > 1 for row, _ in found)
    is_space = separator == " "  # as R writes it, but names hold spaces too
    fit = (header.matches - is_space, not is_space, even, len(header.names))
    return fit, header, found[header.row][1]


def _cells(body: str, separator: str, width: int, source: str, first: int) -> pd.DataFrame:
    """Short rows are padded. A quote that is never closed would swallow the rows after it."""
    reader = _reader(io.StringIO(body, newline=""), delimiter=separator)
    batches = iter(lambda: list(islice(reader, _BATCH_ROWS)), [])
    rows = pa.chunked_array([pa.array(batch, _ROWS) for batch in batches], _ROWS).combine_chunks()
    again = io.StringIO(body if len(rows) < reader.line_num else "", newline="")
    try:
        for _ in _reader(again, delimiter=separator, strict=True):
            first += 1
    except csv.Error:
        problem = 'a cell opens a quote (") that is not closed at the end of the cell.'
        raise InputError(f"{source}: row {first}: {problem} Close or remove it.") from None
    starts, sizes = np.asarray(rows.offsets)[:-1], np.diff(rows.offsets)
    places = (pa.array(starts + j, mask=sizes <= j) for j in range(sizes.max(initial=width)))
    return pd.DataFrame(dict(enumerate(rows.values.take(p).to_pandas() for p in places)))


def _has_row_names(frame: pd.DataFrame, header: list[str], opening: str) -> bool:
    """R and pandas give their row names no cell in the header. They are quoted, or they count."""
    counts = pd.to_numeric(first := frame[0].dropna(), errors="coerce")
    do_count = counts.is_monotonic_increasing and counts.iloc[0] in (0, 1)
    return first.is_unique and (opening == '"' or (do_count and not _ID.search(header[0])))


def _is_shifted(short: Array, full: Array) -> bool:
    """Whether a short row ends more like a full row's end than like its own place in one."""
    own, other = ([c.strip()[-1:].isdigit() if c else np.nan for c in row] for row in (short, full))
    return bool(np.equal(own, other[-len(own) :]).sum() > np.equal(own, other[: len(own)]).sum())
