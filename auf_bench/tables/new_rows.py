"""New rows, read in the units and categories of the history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.tables.categories import Levels
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader, Unit, only_fit
from auf_bench.tables.dates import Dates, read_dates
from auf_bench.tables.reader import Rows, hundredths


@dataclass(frozen=True)
class NewRows:
    """Every row of the table, in order. A value is missing where it is blank or `unseen`."""

    table: Table
    frame: pd.DataFrame
    unseen: dict[str, Array]
    numeric: tuple[str, ...] = ()  # the columns that are neither categories nor dates

    def as_saved(self) -> pd.DataFrame:
        """The table's own columns, with the numbers that were read in place of their text."""
        own = self.table.frame.set_axis(self.table.header, axis=1).reset_index(drop=True)
        for name in self.numeric:
            own.isetitem(self.table.position(name), self.frame[name].to_numpy())
        return own


def typed_like(history: Rows, table: Table, names: Sequence[str], reading: Reading) -> NewRows:
    """The columns `names` of `table`, typed as they are in the history."""
    reader = ColumnReader(table, names, reading)
    frame, unseen = pd.DataFrame(index=pd.RangeIndex(len(table.frame))), {}
    for name in names:
        if isinstance(kind := history.kinds[name], Levels):
            frame[name], unseen[name], merged = kind.read(reader.spellings(name))
            reader.note_merged(name, merged)
        elif isinstance(kind, Dates):
            frame[name] = read_dates(reader, name, reading.dates or kind.order)[0]
        else:
            frame[name] = _in_units(reader, name, kind, history.frame[name].dropna().to_numpy())
    numeric = tuple(name for name in names if isinstance(history.kinds[name], Unit))
    return NewRows(replace(table, notes=tuple(reader.notes)), frame, unseen, numeric)


def _in_units(reader: ColumnReader, name: str, unit: Unit, past: Array) -> Array:
    values, own = reader.numbers(name, reader.numerals(name), past=past)
    place, percent = f"{reader.table.source}: column {name!r}", reader.reading.percent
    if own.currency and unit.currency not in ("", own.currency):
        new, old = own.currency.upper(), unit.currency.upper()
        raise InputError(f"{place} is in {new}, but the history is in {old}. Convert one of them.")
    if not (own.percent or unit.percent) and _are_fractions(values, np.abs(past)):
        problem = f"is never above 1, but the history goes up to {past.max():g}. These look like"
        raise InputError(f"{place} {problem} fractions and percentages: write both in one unit.")
    if own.percent == unit.percent or not (np.abs(values) > 0).any():
        return hundredths(values) if unit.per == 100 else values
    if percent is not None:
        return hundredths(values) if own.percent and percent == "fraction" else values
    other = hundredths(values) if own.percent or unit.per == 100 else np.round(values * 100, 12)
    if (chosen := only_fit((values, other), past)) is None:
        problem = "or the history lacks percent signs, and its values do not tell whether"
        raise InputError(f"{place} {problem} 12% is 12 or 0.12. Add --percent points or fraction.")
    return chosen


def _are_fractions(values: Array, past: Array) -> bool:
    """Fractions lie inside a history of percentages that starts at 0, so no row looks far."""
    distinct, top = np.unique(np.abs(values[~np.isnan(values)])), past.max(initial=0)
    largest = distinct.max(initial=0)
    is_small = 2 < top <= 100 and 0 < largest <= min(1, top / 50)
    return bool(is_small and 0 < np.mean(past <= largest) < min(0.1, 1e-6 ** (1 / len(distinct))))
