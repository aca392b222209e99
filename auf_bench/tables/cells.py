"""A table's cells as they were saved, and what a user can say about how to read them."""

import encodings
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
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
from auf_bench.tables.writer import as_text, unescape_cell

DATE_ORDERS = ("day-first", "month-first", "year-first")
# Ways of writing "not known". Those in NOTHING can be an answer too.
UNKNOWN = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "<na>", "n.a.", "n.a", "\\n", "?", "."}
UNKNOWN |= {"??", "unknown", "missing", "#value!", "#div/0!", "#ref!", "#name?", "#num!"}
NOTHING = {"none", "-", "--", "–", "—"}

_CHOICES = {"decimal": ("point", "comma"), "percent": ("points", "fraction"), "dates": DATE_ORDERS}
_EXACT_FLOATS = 2**53  # a longer whole number is kept as text, as a float would round it
_INVISIBLE = dict.fromkeys(map(ord, "\0\ufeff\u200b\u200e\u200f\u00ad"))


@dataclass(frozen=True)
class Reading:
    """What a user can say when a table is ambiguous. By default the evidence decides."""

    decimal: str | None = None  # point or comma
    percent: str | None = None  # 12% is 12 (points) or 0.12 (fraction)
    missing: tuple[str, ...] = ()  # codes for a missing value, as VALUE or COLUMN=VALUE
    encoding: str | None = None
    dates: str | None = None  # the order of the parts of 01/02/24
    exact: tuple[str, ...] = ()  # columns in which every spelling is a category of its own

    def __post_init__(self) -> None:
        for key, valid in _CHOICES.items():
            if (value := getattr(self, key)) not in (None, *valid):
                raise InputError(unknown(f"{key} reading", value, valid))
        if self.encoding and not encodings.search_function(self.encoding.lower()):
            raise InputError(f"unknown encoding {self.encoding!r}. Give a name such as cp1251.")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Reading":
        """From a mapping, in which `missing` and `exact` are each one value or a list."""
        for key in options.keys() - (valid := vars(cls()).keys()):
            raise InputError(unknown("reading option", key, valid))
        missing, exact = (np.array(options.get(k, ()), object).flat for k in ("missing", "exact"))
        return replace(cls(**options), missing=tuple(map(str, missing)), exact=tuple(exact))

    def is_exact(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.exact)

    def codes(self, name: str) -> list[str]:
        """The missing-value codes that apply to a column."""
        pairs = (entry.rpartition("=") for entry in self.missing)
        return [code.strip() for key, _, code in pairs if name_key(key) in ("", name_key(name))]


def visible(text: str) -> str:
    """Text without its stray spaces, invisible characters and the apostrophe that guards it."""
    return unescape_cell(" ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()))


def fold(text: str) -> str:
    """The visible text, whatever its letter case and the width of its characters."""
    return visible(unicodedata.normalize("NFKC", text)).casefold()


def name_key(header: str) -> str:
    return fold(header.replace("_", " "))


@dataclass(frozen=True)
class Cells:
    """A column split by how each cell is stored. A blank is NaN in one and "" in the other."""

    numbers: Array
    text: Any  # a pyarrow array of trimmed strings
    blank: Array

    @classmethod
    def of(cls, column: "pd.Series") -> "Cells":
        numbers = np.full(len(column), np.nan)
        is_long = column.dtype.kind in "iu" and (column.abs() > _EXACT_FLOATS).any()
        if column.dtype.kind in "iuf" and not is_long:
            stored = pa.array(column.to_numpy(na_value=np.nan))
            # A float32 goes through its shortest text, so that its 0.1 stays on the threshold 0.1.
            stored = stored.cast(pa.string()) if stored.type == pa.float32() else stored
            numbers, column = np.array(stored.cast(pa.float64())), pd.Series("", column.index)
        elif column.dtype == object or isinstance(column.dtype, pd.CategoricalDtype):
            cells = column.to_numpy(dtype=object)
            stored = np.array([_is_number(cell) for cell in cells], dtype=bool)
            numbers[stored], column = cells[stored], pd.Series(cells, dtype=object).mask(stored)
        text = pa.table([as_text(column).fillna("")], ["text"])[0].combine_chunks()
        text = pc.utf8_trim_whitespace(text.cast(pa.large_string()))
        return cls(numbers, text, np.isnan(numbers) & np.asarray(pc.equal(text, "")))


def _is_number(cell: Any) -> bool:
    is_real = not isinstance(cell, str | bool) and isinstance(cell, float | int | Real | Decimal)
    return is_real and (isinstance(cell, float) or abs(float(cell)) < _EXACT_FLOATS)


@dataclass(frozen=True)
class Table:
    """Untyped rows. `frame` has the header as written, and each row's number as its index."""

    source: str
    frame: pd.DataFrame
    separator: str | None = None
    notes: tuple[str, ...] = ()
    encoding: str | None = None  # of a text file that is not Unicode

    @cached_property
    def header(self) -> list[str]:
        return [unescape_cell(str(name).strip()) for name in self.frame.columns]

    def has(self, name: str) -> bool:
        return name_key(name) in map(name_key, self.header)

    def position(self, name: str) -> int:
        """Where a variable's column is. An exact spelling wins over another letter case."""
        found = [i for i, text in enumerate(self.header) if name_key(text) == name_key(name)]
        found = [i for i in found if self.header[i] == name] or found
        if not found:
            header = [text[:60] for text in self.header if text]
            advice = unknown("column", name, header).replace("Choose from", "The header has")
            advice = advice if header else f"unknown column {name!r}: the table has no header."
            raise InputError(f"{self.source}: the task names an {advice}")
        first = self.frame.iloc[:, found[0]]
        if not all(self.frame.iloc[:, other].equals(first) for other in found[1:]):
            problem = f"columns {listed(i + 1 for i in found)} are all called {name!r}"
            raise InputError(f"{self.source}: {problem}. Rename the ones that are not meant.")
        return found[0]

    def column(self, name: str) -> "pd.Series":
        return self.frame.iloc[:, self.position(name)]

    def fault(self, name: str, rows: int | Array, problem: str) -> InputError:
        """An error about the cell at a position, or at the first of some marked rows."""
        row = rows if isinstance(rows, int) else int(rows.argmax())
        cell, number = as_text(self.column(name))[row].strip()[:60], self.frame.index[row]
        return InputError(f"{self.source}: row {number}, column {name!r}: {cell!r} {problem}")
