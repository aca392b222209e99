"""One numeric column of a table: its values, or the cell that makes them uncertain."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.tables.categories import TRUTH, Spellings, key_of
from auf_bench.tables.cells import Cells, Reading, Table
from auf_bench.tables.numbers import Numerals

_MARKS = {"point": ".", "comma": ","}
_EVIDENCE_ROWS = 1000
_CODE = re.compile(r"-9{2,}(\.9+)?|9{3,}(\.9+)?|7{4,}|8{4,}")
# How many times the spread of the other values a code, or any value, may lie beyond them.
_CODE_GAP, _ANY_GAP = 2, 1000


@dataclass(frozen=True)
class Numbers:
    """A numeric column. It has two `readings` when nothing tells what 1.234 means."""

    readings: tuple[Array, ...]
    percent: bool = False
    currency: str = ""
    doubt: InputError | None = None  # the refusal to give if the caller cannot choose a reading

    @property
    def values(self) -> Array:
        if self.doubt is not None:
            raise self.doubt
        return self.readings[0]


class ColumnReader:
    """Reads the columns `names` of a table, each in the light of the others."""

    def __init__(self, table: Table, names: Sequence[str], reading: Reading) -> None:
        self.table = table
        self.reading = reading
        self._positions = {table.position(name) for name in names}

    def numerals(self, name: str) -> Numerals:
        return Numerals(self.table.cells(name), self.reading.codes(name))

    def spellings(self, name: str) -> Spellings:
        return Spellings.of(self.table.cells(name), self.reading.codes(name))

    def numbers(self, name: str, found: Numerals, remedy: str = "") -> Numbers:
        """The column as numbers. Yes and no are 1 and 0, and any other text is refused."""
        if found.is_text.any():
            return Numbers((self._truth(name, found, remedy),))
        if len(found.evidence) > 1:
            row = list(found.evidence.values())[1]
            problem = "{} has another decimal mark than other cells. Write all numbers one way."
            raise self.table.fault(name, row, problem)
        readings = tuple(self._values(name, found, mark) for mark in self._marks(name, found))
        percent = found.is_percent
        if percent.any() and (plain := ~percent & (np.abs(readings[0]) > 0)).any():
            problem = "{} has no percent sign, unlike other cells. Write them all one way."
            raise self.table.fault(name, int(plain.argmax()), problem)
        first, *others = found.currencies or [""]
        if others:
            row = int(found.where(lambda shape: shape.currency == others[0]).argmax())
            problem = f"{{}} is not in {first.upper()}, as others are. Convert to one currency."
            raise self.table.fault(name, row, problem)
        doubt = None
        if len(readings) > 1:
            problem = (
                "{} could hold a decimal mark or a thousands separator, and nothing else in the "
                "table tells which. Add --decimal point or --decimal comma."
            )
            doubt = self.table.fault(name, int(found.ambiguous.argmax()), problem)
        return Numbers(readings, bool(percent.any()), first, doubt)

    def refuse_codes(self, name: str, values: Array) -> None:
        """A code such as 9999, or a wild value, would be taken for a measurement."""
        levels = np.unique(values[~np.isnan(values)])
        if "none" in self.reading.codes(name) or len(levels) < 5:
            return
        ends = np.concatenate([levels[:2], levels[-2:]])
        codes = [value for value in ends if _CODE.fullmatch(key_of(value))]
        for value in ends:
            rest = levels[~np.isin(levels, [value, *codes])]
            if len(rest) < 3:
                continue
            gap = max(value - rest[-1], rest[0] - value) / (rest[-1] - rest[0])
            is_code = value in codes and (gap > _CODE_GAP or value < 0 <= rest[0])
            if is_code or gap > _ANY_GAP:
                raise self.table.fault(
                    name,
                    int((values == value).argmax()),
                    f"{{}} is far from the other values ({rest[0]:g} to {rest[-1]:g}). If it "
                    f'stands for a missing value, add --missing "{name}={key_of(value)}"; if it '
                    f'is real, add --missing "{name}=none".',
                )

    def not_a_number(self, name: str, found: Numerals, remedy: str = "") -> InputError:
        problem = f"{{}} is not a number. Correct or empty the cell{remedy}."
        return self.table.fault(name, int(found.is_text.argmax()), problem)

    def _truth(self, name: str, found: Numerals, remedy: str) -> Array:
        if not (spellings := self.spellings(name)).is_yes_no:
            raise self.not_a_number(name, found, remedy)
        truth = np.array([float(TRUTH.get(key, "nan")) for key in spellings.keys])
        return np.asarray(truth[spellings.rows])

    def _values(self, name: str, found: Numerals, mark: str) -> Array:
        values = found.values(mark)
        if np.isinf(values).any():
            problem = "{} is not a finite number. Correct or empty the cell."
            raise self.table.fault(name, int(np.isinf(values).argmax()), problem)
        keys = {key_of(code) for code in self.reading.codes(name)}
        codes = [float(key) for key in keys if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", key)]
        return np.where(np.isin(values, codes), np.nan, values)

    def _marks(self, name: str, found: Numerals) -> str:
        """The decimal marks that the column may have: its own cells decide before the table's."""
        if found.evidence:
            return "".join(found.evidence)
        if self.reading.decimal:
            return _MARKS[self.reading.decimal]
        return self._table_marks if found.ambiguous.any() else "."

    @cached_property
    def _table_marks(self) -> str:
        """What the used columns show, or else the other columns, or else the separator."""
        frame, used, unused = self.table.frame, set[str](), set[str]()
        for position, (_, column) in enumerate(frame.items()):
            is_used = position in self._positions
            found = Numerals(Cells.of(column if is_used else column.iloc[:_EVIDENCE_ROWS]))
            if not found.is_text.any():
                (used if is_used else unused).update(found.evidence)
        if self.table.separator == "," and not used:
            return ".," if "," in unused else "."
        return "".join(sorted(used or unused)) or ".,"
