"""A table of text, ready for any markup, and how numbers are written in it."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

NOTHING = "–"
_NUMBER = re.compile(r"[-+−]?\d[\d.,e+%-]*( (±|to|of) \S+)?( \[\d+/\d+\])?|leader|failed|missing")


@dataclass(frozen=True)
class TextTable:
    """The first `keys` columns name the row, and are repeated when the table is split."""

    title: str
    cells: pd.DataFrame
    keys: int = 1
    note: str = ""
    bold: frozenset[tuple[int, int]] = frozenset()  # (row, column)

    @cached_property
    def header(self) -> list[str]:
        return [one_line(name) for name in self.cells.columns]

    @cached_property
    def rows(self) -> list[list[str]]:
        return [[one_line(cell) for cell in row] for row in self.cells.to_numpy(dtype=object)]

    @cached_property
    def numeric(self) -> set[int]:
        """The columns that align right."""
        columns = range(self.keys, len(self.header))
        return {c for c in columns if any(_NUMBER.fullmatch(row[c]) for row in self.rows)}

    def blocks(self, room: float = 6, widths: Sequence[float] | None = None) -> list[list[int]]:
        """The columns in the fewest even blocks that fit `room`, each led by the keys.

        Without `widths`, `room` is a number of columns beside the keys.
        """
        columns = list(range(len(self.header)))
        keys, values = columns[: self.keys], columns[self.keys :]
        widths = widths or [0] * len(keys) + [1] * len(values)
        for count in range(1, len(values) + 1):
            size = math.ceil(len(values) / count)
            blocks = [keys + values[start : start + size] for start in range(0, len(values), size)]
            if size == 1 or all(sum(widths[c] for c in block) <= room for block in blocks):
                return blocks
        return [keys]


def one_line(text: object) -> str:
    shown = str(text)
    return shown if shown.isprintable() else "".join(c if c.isprintable() else " " for c in shown)


def share(value: float, margin: float = math.nan, signed: bool = False, places: int = 3) -> str:
    """A probability, or a difference of two, with half the width of its interval.

    With `places` from `places_for`, an amount in any units.
    """
    if math.isnan(value):
        return NOTHING
    text = f"{value:{'+' if signed else ''}z,.{places}f}".replace("-", "−")
    return text if math.isnan(margin) else f"{text} ± {margin:,.{places}f}"


def places_for(size: float) -> int:
    """The decimal places that give an amount of this size three figures."""
    return max(2 - math.floor(math.log10(abs(size))), 0) if 0 < abs(size) < math.inf else 3


def amount(value: float) -> str:
    """A time or a size, to three figures or the nearest whole."""
    if math.isnan(value):
        return NOTHING
    if not 0 < abs(value) < 100:
        return f"{value:,.0f}"
    return f"{value:.{min(2 - math.floor(math.log10(abs(value))), 4)}f}"


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Any table as printable cells, with the same number of decimals down a column."""
    return pd.DataFrame({str(name): _column_text(column) for name, column in frame.items()})


def _column_text(column: "pd.Series[float]") -> list[str]:
    form = ""
    if pd.api.types.is_float_dtype(column):
        sizes = column.dropna().abs()
        tiny = sizes.between(0, 5e-4, inclusive="neither").any()
        form = ".0f" if (sizes % 1 == 0).all() else ".3g" if tiny else "z.3f"
    return [NOTHING if pd.isna(value) else format(value, form) for value in column]


def settings_text(value: object) -> str:
    """A value of a spec, much as it would be typed, with a run of whole numbers as `0 to 19`."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k}: {settings_text(v)}" for k, v in value.items()) + "}"
    if not isinstance(value, list):
        return value if isinstance(value, str) else json.dumps(value)
    whole = len(value) > 2 and isinstance(value[0], int)
    if whole and value == list(range(value[0], value[0] + len(value))):
        return f"{value[0]} to {value[-1]}"
    return "[" + ", ".join(map(settings_text, value)) + "]"
