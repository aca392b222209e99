"""Delimited text as a table: its separator, its header, and rows of uneven length."""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from auf_bench.errors import InputError
from auf_bench.tables.cells import HEADER_SEARCH_ROWS, Table, count_matches, find_header

_SEPARATORS = (",", ";", "\t", "|")
# Among all code pages, a table's few words are too little to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_HEAD_CHARACTERS = 1 << 20
_BLOCK_BYTES = 1 << 24


def read_delimited(path: Path, names: Sequence[str], encoding: str | None) -> Table:
    """Every cell as text. An unquoted empty cell is missing."""
    text = _text(path, encoding)
    csv.field_size_limit(max(csv.field_size_limit(), _BLOCK_BYTES))
    head = text[:_HEAD_CHARACTERS]
    layouts = {separator: _layout(head, separator, names) for separator in _SEPARATORS}
    separator = max(
        layouts, key=lambda s: (count_matches(layouts[s][0], names), len(layouts[s][0]))
    )
    header, row, start = layouts[separator]
    if not header:
        raise InputError(f"{path}: this file is empty. A table needs a header and rows.")
    separator = separator if len(header) > 1 else "\t"  # in a lone column, 1,5 is one cell
    body = text[start:]
    del text
    # A quote after a space is part of the cell to the fast parser, so it is left to the slow one.
    frame = None if f'{separator} "' in body else _parse_even(body, separator, len(header))
    if frame is None or ('"' in body and len(frame) < body.count("\n")):
        even = io.StringIO()
        rows = _even_rows(_rows(body, separator, path, row + 1), header, path)
        csv.writer(even, delimiter=separator).writerows(rows)
        frame = _parse_even(even.getvalue(), separator, len(header))
    if frame is None:
        raise InputError(f"{path}: a row is over {_BLOCK_BYTES:,} bytes long. Is this a table?")
    frame.columns = pd.Index(header)
    frame.index = pd.RangeIndex(row + 1, row + 1 + len(frame))
    return Table(str(path), frame, separator if len(header) > 1 else None)


def _text(path: Path, encoding: str | None) -> str:
    try:
        allowed = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}. Give a name such as cp1251.") from None
    # The library's test for prose takes columns of symbols for garbled text, even in valid UTF-8.
    # With an empty sample it goes by whether the whole file decodes.
    match = from_bytes(
        path.read_bytes(), steps=1, chunk_size=0, cp_isolation=allowed, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"{path}: this is not {encoding or 'Unicode or Western Windows'} text. Save it as CSV "
            "UTF-8 or xlsx, or name its encoding, as in --encoding cp1251."
        )
    return str(match)


def _layout(head: str, separator: str, names: Sequence[str]) -> tuple[list[str], int, int]:
    """The header under this separator, its row number, and the offset at which the rows start."""
    stream = io.StringIO(head, newline="")
    reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
    found = [(row, stream.tell()) for row in islice(reader, HEADER_SEARCH_ROWS)] or [([], 0)]
    index = find_header([row for row, _ in found], names)
    return found[index][0], index + 1, found[index][1]


def _parse_even(body: str, separator: str, width: int) -> pd.DataFrame | None:
    """The rows, or None unless each has `width` cells."""
    columns = list(map(str, range(width)))
    if not body:
        return pd.DataFrame(columns=columns, dtype="str")
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(body.encode()),
            pyarrow.csv.ReadOptions(
                column_names=columns, use_threads=False, block_size=_BLOCK_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(columns, pa.large_string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    frame: pd.DataFrame = table.to_pandas()
    return frame


def _rows(body: str, separator: str, path: Path, first: int) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows. A quote that is never closed would swallow the rows after it."""
    stream = io.StringIO(body, newline="")
    number = first
    try:
        for row in csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True):
            yield number, row
            number += 1
    except csv.Error:
        raise InputError(
            f'{path}: row {number}: a cell opens a quote (") that is not closed at the end of the '
            "cell. Close or remove it."
        ) from None


def _even_rows(
    rows: Iterator[tuple[int, list[str]]], header: list[str], path: Path
) -> Iterator[list[str]]:
    """Pad short rows and trim empty cells from long ones, unless cells may have shifted."""
    width, previous = len(header), list[str]()
    for number, row in rows:
        if "".join(row[width:]).strip():
            raise InputError(
                f"{path}: row {number} has {len(row)} cells, but the header has {width}. Put "
                "quotes around a value that holds the separator, or name the extra column."
            )
        if 1 < len(row) < width == len(previous) and _is_shifted(row, previous):
            raise InputError(
                f"{path}: row {number} has {len(row)} cells, but the header has {width}, and one "
                "seems to be missing from the middle. Write a blank cell as two separators."
            )
        previous = row if len(row) == width else previous
        yield row and (row + [""] * width)[:width]


def _is_shifted(short: list[str], full: list[str]) -> bool:
    """Whether a short row ends more like a full row's end than like its own place in one."""

    def alike(cells: list[str]) -> int:
        pairs = zip(short[::-1], cells[::-1], strict=False)
        return sum(
            a.strip()[-1:].isdigit() == b.strip()[-1:].isdigit() for a, b in pairs if a and b
        )

    return alike(full) > alike(full[: len(short)])
