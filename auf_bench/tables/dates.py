"""Dates as people write them, as days since 1970-01-01."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.tables.cells import DATE_ORDERS, NOTHING, UNKNOWN, name_key
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.writer import as_text

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:1[89]|2[01])\d\d"
_NAMED = rf"{_YEAR}(\W{_MONTH}|-w\d\d$)|.*{_MONTH}.*{_YEAR}"
# pandas guesses at the order of three numbers, so each order is spelt out. A ~ marks the year.
_THREE = r"^(?:[a-z]+,? )?(\d\d?)[-./] ?(\d\d?)[-./] ?(\d\d|\d{4})\b"
_ORDERS = (r"~\3-\2-\1", r"~\3-\1-\2", r"~\1-\2-\3")
_REWRITES = {
    rf"^(\d\d?)[- /]?({_MONTH})[- /]?(\d\d)( |$)": r"\1 \2 ~\3\4",  # 31-Jan-24
    rf"^({_MONTH})(?:-| ?'|( \d\d?),? )(\d\d)( |$)": r"\1\2 ~\3\4",  # Jan-24 and Jan 31, 24
    r"^(?:(\d\d?)[-/]|(\d\d)\.)(\d{4})$": r"\3-\1\2",  # 01/2024
    r"^(\d{4})[/m](\d\d?)$": r"\1-\2",
    **{rf"^(?:q{q}\W?(\d{{4}})|(\d{{4}})\W?q{q})$": rf"\1\2-{3 * q - 2}" for q in range(1, 5)},
    r"~(\d{4})": r"\1",
    r"~([0-3]\d|4[0-4])": r"20\1",  # 45 to 68 get no century: a birth, or the end of a loan?
    r"~(69|[7-9]\d)": r"19\1",
}
# pandas would also take 12, May, 2019.11 or 3.1.2 for a date.
_DATE = rf"{_YEAR}([-./](0?\d|1[0-2])[-./]\d\d?|-(0?\d|1[0-2])$|\d{{4}})($|[ t,])|{_NAMED}"
# A spreadsheet's days from 1982 to 2064 look like any number, so the column's name has to tell.
_SERIAL, _SERIAL_OF_1970 = r"[345]\d{4}(\.\d+)?", 25569
_DATE_NAME = re.compile(r"day|week|month|datum|fecha|(.*(?<!to) )?date( .*)?")
_SAMPLE_ROWS = 500


@dataclass(frozen=True)
class Dates:
    """A column of dates. `order` is that of its numeric dates, where they showed one."""

    order: str | None = None


def are_dates(column: "pd.Series") -> bool:
    """Whether most of a column's values are dates in some order, or all if they are numbers too."""
    texts = _texts(column.dropna().iloc[:_SAMPLE_ROWS]).dropna().drop_duplicates()
    if _DATE_NAME.fullmatch(name_key(str(column.name))) and texts.str.fullmatch(_SERIAL).all():
        return not texts.empty
    is_date = ~np.isnan(_readings(texts)).all(axis=0)
    return bool(is_date.sum() > (len(texts) - 1 if "".join(texts).isdigit() else len(texts) / 2))


def read_dates(reader: ColumnReader, name: str, order: str | None) -> tuple[Array, Dates]:
    """The column in days. Its own cells settle the order of day and month before `order` does."""
    cells = _texts(reader.table.column(name), *reader.reading.codes(name))
    rows, texts = pd.factorize(cells, use_na_sentinel=False)
    if texts.dropna().str.fullmatch(_SERIAL).all():
        return texts.astype(float).to_numpy()[rows] - _SERIAL_OF_1970, Dates()
    readings = _readings(pd.Series(texts))[:, rows]
    failed = np.isnan(readings) & pd.notna(texts)[rows]
    if not (valid := np.flatnonzero(~failed.any(axis=1)).tolist()):
        problem = "is not a date, or not in the others' order. Write it like 2024-01-31."
        raise reader.table.fault(name, failed[failed.sum(axis=1).argmin()], problem)
    # A spreadsheet in another country converts the dates up to the 12th, and leaves the others.
    is_text, day = readings[0] != readings[1], pd.to_datetime(readings[valid[0]], unit="D").day
    if (day > 12).any() and day[day <= 12].nunique() > 3 and (is_text == (day > 12))[day > 0].all():
        problem = "is text, unlike the dates up to the 12th, whose day and month may be swapped."
        raise reader.table.fault(name, day > 12, f"{problem} Import the column again as text.")
    # Most dates with short years can also be read year first, which scatters them over decades.
    spread = pd.DataFrame(readings).std(axis=1).fillna(0)
    if valid[1:] and 2 in valid and order != "year-first" and spread[2] >= spread[valid[0]] / 2:
        valid.pop()
    orders, differ = [DATE_ORDERS[i] for i in valid], np.ptp(readings[valid], axis=0) > 0
    if differ.any() and order not in orders:
        problem = f"could be {' or '.join(orders)}, and no other date tells which. Add --dates"
        raise reader.table.fault(name, differ, f"{problem} {' or --dates '.join(orders)}.")
    chosen = DATE_ORDERS.index(order) if order in orders else valid[0]
    return readings[chosen], Dates(DATE_ORDERS[chosen] if differ.any() or not orders[1:] else None)


def _texts(column: "pd.Series", *codes: str) -> "pd.Series":
    texts = as_text(column).str.lower().str.replace(r"[\s\xa0]+", " ", regex=True).str.strip()
    texts = texts.str.replace(r"^(\d{8})\.0$", r"\1", regex=True)
    return texts.mask(texts.isin([*UNKNOWN, *NOTHING, *map(str.lower, codes)]))


def _readings(texts: "pd.Series") -> Array:
    """(order, text): days in UTC, or NaN where the text is no date in that order."""
    spelt = pd.concat(texts.str.replace(_THREE, order, regex=True) for order in _ORDERS)
    for old, new in _REWRITES.items():
        spelt = spelt.str.replace(old, new, regex=True)
    rows, distinct = pd.factorize(spelt.where(spelt.str.match(_DATE), "").str.upper())
    dates = pd.to_datetime(distinct, format="mixed", errors="coerce", utc=True).tz_localize(None)
    weeks = pd.to_datetime(distinct + "-1", format="%G-W%V-%u", errors="coerce")
    since = np.fmax(dates.to_numpy("M8[us]"), weeks.to_numpy("M8[us]")) - np.datetime64(0, "D")
    return np.asarray(since[rows].reshape(len(_ORDERS), -1) / np.timedelta64(1, "D"))
