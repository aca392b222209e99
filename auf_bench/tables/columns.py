"""One column of a table: its values, or the cell that makes them uncertain."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from auf_bench.arrays import Array
from auf_bench.errors import listed
from auf_bench.tables.categories import Spellings, key_of
from auf_bench.tables.cells import Cells, Reading, Table
from auf_bench.tables.numbers import Numerals

_EVIDENCE_ROWS = 1000
_CODE = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9+)?|7{4,}|8{4,}")
# Beside a scale of a few small whole numbers, surveys use shorter codes too.
_SCALE, _SCALE_CODE = np.arange(-5, 13), re.compile(r"-?(9+[6-9]|6{2,}|7{2,}|8{2,})|-[7-9]")
# How many times the spread of the other values a code, or any value, may lie beyond them.
_CODE_GAP, _ANY_GAP = 2, 1000


class Unit(NamedTuple):
    """How a numeric column was written. One with percent signs was divided by `per`."""

    percent: bool = False
    per: float = 1.0
    currency: str = ""


class Numbers(NamedTuple):
    values: Array
    unit: Unit


def only_fit(readings: Sequence[Array], past: Array | None) -> Array | None:
    """The one reading whose typical size is one that the history has, if only one is."""
    if past is None or not (sizes := np.abs(past[past != 0])).size:
        return None
    low, high = np.quantile(sizes, [0.02, 0.98])
    fits = [v for v in readings if low / 2 <= np.nanmedian(np.abs(v[v != 0])) <= high * 2]
    return fits[0] if len(fits) == 1 else None


class ColumnReader:
    """Reads the columns `names` of a table, each in the light of the others."""

    def __init__(self, table: Table, names: Sequence[str], reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.notes = list(table.notes)  # what was decided on the way, for the user
        self._positions = {table.position(name) for name in names}

    def numerals(self, name: str) -> Numerals:
        return Numerals(Cells.of(self.table.column(name)), self.reading.codes(name))

    def spellings(self, name: str) -> Spellings:
        return Spellings.of(Cells.of(self.table.column(name)), self.reading.codes(name))

    def note_merged(self, name: str, merged: list[str]) -> None:
        if merged:
            self.notes.append(f"{self.table.source}: column {name!r}: read {listed(merged, 15)}.")

    def numbers(
        self, name: str, found: Numerals, remedy: str = "", past: Array | None = None
    ) -> Numbers:
        """The column as numbers, with yes and no as 1 and 0. `past` has the history's values."""
        if found.is_text.any():
            answers = self.spellings(name).answers()
            if answers is None or (past is not None and not np.isin(past, (0, 1)).all()):
                problem = f"is not a number. Correct or empty the cell{remedy}."
                raise self.table.fault(name, found.is_text, problem)
            return Numbers(answers, Unit())
        values, (currency, *others) = self._values(name, found, past), found.currencies or [""]
        no_sign = found.is_percent.any() & ~found.is_percent & (np.abs(values) > 0)
        foreign = found.where(f".*{re.escape(others[0])}.*") if others else np.array(False)
        for rows, problem in (
            (np.isinf(values), "is not a finite number. Correct or empty the cell."),
            (no_sign, "has no percent sign, unlike other cells. Write them all one way."),
            (foreign, f"is not in {currency.upper()}, as others are. Convert to one currency."),
        ):
            if rows.any():
                raise self.table.fault(name, rows, problem)
        return Numbers(values, Unit(bool(found.is_percent.any()), currency=currency))

    def refuse_codes(self, name: str, values: Array) -> None:
        """A code such as 9999, or a wild value, would be taken for a measurement."""
        levels = np.unique(values[~np.isnan(values)])
        odd = levels[~np.isin(levels, _SCALE)]
        is_scale = all(_SCALE_CODE.fullmatch(key_of(value)) for value in odd)
        ends = odd if is_scale else [*levels[:2], *levels[-2:]] if len(levels) >= 5 else []
        codes = [value for value in ends if is_scale or _CODE.fullmatch(key_of(value))]
        for value in () if "none" in self.reading.codes(name) else ends:
            if len(rest := levels[~np.isin(levels, [value, *codes])]) < (2 if is_scale else 3):
                continue
            gap = max(value - rest[-1], rest[0] - value) / (rest[-1] - rest[0])
            if gap > _ANY_GAP or (value in codes and (gap > _CODE_GAP or value < 0 <= rest[0])):
                problem = f"is far from the other values ({rest[0]:g} to {rest[-1]:g})."
                remedy = f'If it stands for a blank, add --missing "{name}={key_of(value)}"'
                other = f'if it is real, add --missing "{name}=none"'
                raise self.table.fault(name, values == value, f"{problem} {remedy}; {other}.")

    def _values(self, name: str, found: Numerals, past: Array | None) -> Array:
        """The column's own cells settle its decimal mark before the user, table and history do."""
        if len(evidence := found.evidence()) > 1:
            problem = "has another decimal mark than other cells. Write all numbers one way."
            raise self.table.fault(name, list(evidence.values())[1], problem)
        marks = "".join(evidence) or {"point": ".", "comma": ","}.get(self.reading.decimal or "")
        marks = marks or (self._table_marks if found.ambiguous.any() else ".")
        keys = map(key_of, self.reading.codes(name))
        codes = [float(key) for key in keys if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", key)]
        readings = [np.where(np.isin(v, codes), np.nan, v) for v in map(found.values, marks)]
        if (values := only_fit(readings, past) if marks[1:] else readings[0]) is None:
            problem = "could hold a decimal mark or a thousands separator, and nothing tells which."
            remedy = "Add --decimal point or --decimal comma."
            raise self.table.fault(name, found.ambiguous, f"{problem} {remedy}")
        return values

    @cached_property
    def _table_marks(self) -> str:
        """What the used columns show, or else the other columns, or else the separator."""
        used, unused = set[str](), set[str]()
        for position, (_, column) in enumerate(self.table.frame.items()):
            is_used = position in self._positions
            found = Numerals(Cells.of(column if is_used else column.iloc[:_EVIDENCE_ROWS]))
            # A workbook's percentages are our own text.
            if not (found.is_text.any() or (found.is_percent.any() and not self.table.separator)):
                (used if is_used else unused).update(found.evidence())
        if self.table.separator == "," and not used:
            return ".," if "," in unused else "."
        return "".join(sorted(used or unused)) or ".,"
