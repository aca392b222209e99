"""New rows, read in the units and categories of the history."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.tables.categories import Levels
from auf_bench.tables.cells import Percent, Reading, Table
from auf_bench.tables.columns import ColumnReader, Numbers
from auf_bench.tables.reader import Rows, Unit, hundredths


@dataclass(frozen=True)
class NewRows:
    """Every row of the table, in order. A value is missing where it is blank or `unseen`."""

    table: Table
    frame: pd.DataFrame
    unseen: dict[str, Array]

    def as_saved(self) -> pd.DataFrame:
        """The table's own columns, with the numbers that were read in place of their text."""
        own = self.table.frame.set_axis(self.table.header, axis=1).reset_index(drop=True)
        for position in np.flatnonzero(own.dtypes == np.dtype(object)).tolist():
            cells = [str(c) if isinstance(c, Percent) else c for c in own.iloc[:, position]]
            own.isetitem(position, np.fromiter(cells, dtype=object))
        for name in self.frame.columns.difference(list(self.unseen)):
            own.isetitem(self.table.position(name), self.frame[name].to_numpy())
        return own


def typed_like(history: Rows, table: Table, names: Sequence[str], reading: Reading) -> NewRows:
    """The columns `names` of `table`, typed as they are in the history."""
    reader = ColumnReader(table, names, reading)
    frame, unseen = pd.DataFrame(index=pd.RangeIndex(len(table.frame))), {}
    for name in names:
        if isinstance(kind := history.kinds[name], Levels):
            frame[name], unseen[name] = kind.read(reader.spellings(name))
            continue
        found, past = reader.numerals(name), history.frame[name].dropna().to_numpy()
        if found.is_text.any() and not np.isin(past, (0, 1)).all():
            raise reader.not_a_number(name, found)
        numbers = reader.numbers(name, found)
        try:
            frame[name] = _in_units(numbers, kind, past, reading)
        except InputError as error:
            if error is numbers.doubt:
                raise
            raise InputError(f"{table.source}: column {name!r} {error}") from None
    return NewRows(table, frame, unseen)


def _in_units(numbers: Numbers, unit: Unit, past: Array, reading: Reading) -> Array:
    if numbers.currency and unit.currency not in ("", numbers.currency):
        raise InputError(
            f"is in {numbers.currency.upper()}, but the history is in {unit.currency.upper()}. "
            "Convert one of them."
        )
    values = _only_fit(numbers.readings, past) if numbers.doubt else None
    values = numbers.values if values is None else values
    if not (np.abs(values) > 0).any():
        return values
    if numbers.percent == unit.percent:
        if not unit.percent:
            _refuse_fractions(values, past)
        return hundredths(values) if unit.per == 100 else values
    if reading.percent is not None:
        return hundredths(values) if numbers.percent and reading.percent == "fraction" else values
    other = hundredths(values) if numbers.percent or unit.per == 100 else np.round(values * 100, 12)
    if (chosen := _only_fit((values, other), past)) is None:
        raise InputError(
            f"has {'' if numbers.percent else 'no '}percent signs, unlike the history, and its "
            "values do not tell whether 12% is 12 or 0.12. Write both tables the same way, or add "
            "--percent points or --percent fraction."
        )
    return chosen


def _only_fit(readings: Sequence[Array], past: Array) -> Array | None:
    """The one reading whose typical size is one that the history has, if only one is."""
    if not (sizes := np.abs(past[past != 0])).size:
        return None
    low, high = np.quantile(sizes, [0.02, 0.98])
    typical = [np.nanmedian(np.abs(values[values != 0])) for values in readings]
    fits = [v for v, size in zip(readings, typical, strict=True) if low / 2 <= size <= high * 2]
    return fits[0] if len(fits) == 1 else None


def _refuse_fractions(values: Array, past: Array) -> None:
    """Fractions lie inside a history of percentages that starts at 0, so no row looks far."""
    distinct = np.unique(np.abs(values[~np.isnan(values)]))
    top = np.abs(past).max()
    if distinct[-1] > 1 or not 2 < top <= 100 or distinct[-1] * 100 > 2 * top:
        return
    share = np.mean(np.abs(past) <= distinct[-1])
    if 0 < share < 0.1 and share ** len(distinct) < 1e-6:
        raise InputError(
            f"holds no value above {distinct[-1]:g}, while the history goes up to {top:g}. These "
            "look like fractions and percentages: write both tables in one unit."
        )
