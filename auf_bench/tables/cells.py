"""A table's cells as they were saved, and how its header is matched with a task's names."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from decimal import Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed, unknown

HEADER_SEARCH_ROWS = 100

_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u00ad"))


@dataclass(frozen=True)
class Reading:
    """What a user can say when a table is ambiguous. By default the evidence decides."""

    decimal: str | None = None  # point or comma
    percent: str | None = None  # 12% is 12 (points) or 0.12 (fraction)
    missing: tuple[str, ...] = ()  # codes for a missing value, as VALUE or COLUMN=VALUE
    encoding: str | None = None

    def __post_init__(self) -> None:
        for key, valid in (("decimal", ("point", "comma")), ("percent", ("points", "fraction"))):
            if (value := getattr(self, key)) not in (None, *valid):
                raise InputError(unknown(f"{key} reading", value, valid))

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        """From a mapping, in which `missing` is a code or a list of codes."""
        valid = [field.name for field in fields(cls)]
        for key in options.keys() - valid:
            raise InputError(unknown("reading option", key, valid))
        missing = np.atleast_1d(np.array(options.get("missing", ()), dtype=object))
        return replace(cls(**options), missing=tuple(map(str, missing)))

    def codes(self, name: str) -> list[str]:
        """The missing-value codes that apply to a column."""
        pairs = (entry.rpartition("=") for entry in self.missing)
        return [code.strip() for key, _, code in pairs if not key or _key(key) == _key(name)]


class Percent(float):
    """A spreadsheet number that is shown with a percent sign: 12.0 for 12%."""

    def __str__(self) -> str:
        return f"{self:.15g}%"


def fold(text: str) -> str:
    """Text without its letter case, stray spaces and invisible characters."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_INVISIBLE).casefold().split())


def _key(header: str) -> str:
    return fold(header.replace("_", " "))


def count_matches(row: Sequence[object], names: Sequence[str]) -> int:
    """How many of `names` a would-be header holds."""
    keys = {_key(str(cell)) for cell in row}
    return sum(_key(name) in keys for name in names)


def find_header(rows: Sequence[Sequence[object]], names: Sequence[str]) -> int:
    """The first row with the most names in it. With none, the first that is about full."""
    rows = rows[:HEADER_SEARCH_ROWS]
    filled = [sum(cell is not None and str(cell).strip() != "" for cell in row) for row in rows]
    matches = [count_matches(row, names) for row in rows]
    return max(
        range(len(rows)), key=lambda i: (matches[i], filled[i] > max(filled) / 2, -i), default=0
    )


@dataclass(frozen=True)
class Cells:
    """A column split by how each cell is stored. A blank is NaN in one and "" in the other."""

    numbers: Array
    text: Any  # a pyarrow array of trimmed strings
    percent: Array  # which of the numbers are shown as percentages

    @classmethod
    def of(cls, column: "pd.Series") -> "Cells":
        n = len(column)
        numbers, percent = np.full(n, np.nan), np.zeros(n, dtype=bool)
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = column.astype(object)
        if column.dtype.kind in "iuf":
            return cls(_floats(column), pa.repeat(pa.scalar("", pa.large_string()), n), percent)
        if column.dtype == object:
            cells = column.tolist()
            stored = np.array([_is_number(cell) for cell in cells], dtype=bool)
            percent = np.array([isinstance(cell, Percent) for cell in cells], dtype=bool)
            numbers[stored] = column.to_numpy()[stored].astype(float)
            column = column.mask(stored)
        text = pa.array(column.astype("str"), from_pandas=True).cast(pa.large_string())
        if isinstance(text, pa.ChunkedArray):
            text = text.combine_chunks()
        return cls(numbers, pc.utf8_trim_whitespace(pc.fill_null(text, "")), percent)

    @cached_property
    def blank(self) -> Array:
        return np.asarray(np.isnan(self.numbers) & (np.asarray(pc.binary_length(self.text)) == 0))


def _is_number(cell: object) -> bool:
    return isinstance(cell, float | Real | Decimal) and not isinstance(cell, bool)


def _floats(column: "pd.Series") -> Array:
    if str(column.dtype).lower().startswith(("float32", "float[")):
        # Through its shortest text, so that a stored 0.1 stays on the threshold 0.1.
        return np.array(pa.array(column).cast(pa.string()).cast(pa.float64()), dtype=float)
    return column.to_numpy(dtype=float, na_value=np.nan, copy=True)


@dataclass(frozen=True)
class Table:
    """Untyped rows. `frame` has the header as written, and each row's number as its index."""

    source: str
    frame: pd.DataFrame
    separator: str | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def header(self) -> list[str]:
        return [str(name).strip() for name in self.frame.columns]

    def position(self, name: str) -> int:
        """Where a variable's column is. An exact spelling wins over another letter case."""
        found = [i for i, text in enumerate(self.header) if text == name] or [
            i for i, text in enumerate(self.header) if _key(text) == _key(name)
        ]
        if not found:
            raise InputError(f"{self.source}: {self._absent(name)}")
        first = self.frame.iloc[:, found[0]]
        if not all(self.frame.iloc[:, other].equals(first) for other in found[1:]):
            raise InputError(
                f"{self.source}: columns {listed(i + 1 for i in found)} are all called {name!r}. "
                "Rename or remove the ones that are not meant."
            )
        return found[0]

    def cells(self, name: str) -> Cells:
        return Cells.of(self.frame.iloc[:, self.position(name)])

    def fault(self, name: str, row: int, problem: str) -> InputError:
        """An error about the cell at position `row`. `{}` in `problem` stands for its text."""
        cell = str(self.frame.iloc[row, self.position(name)]).strip()
        place = f"{self.source}: row {self.frame.index[row]}, column {name!r}"
        return InputError(f"{place}: {problem.replace('{}', repr(cell[:60]), 1)}")

    def _absent(self, name: str) -> str:
        if not any(self.header):
            return f"the task needs the column {name!r}, but the table has no header."
        advice = unknown("column", name, [text[:60] for text in self.header if text])
        return f"the task names an {advice.replace('Choose from', 'The header has')}"
