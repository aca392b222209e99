"""Which rows of a sheet or a text file are its header, and which are not data."""

import re
from collections.abc import Collection
from dataclasses import replace
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from auf_bench.arrays import Array
from auf_bench.errors import listed
from auf_bench.tables.cells import Cells, Table, name_key
from auf_bench.tables.numbers import Numerals

HEADER_ROWS = 100  # how far down the header may be

_MEAN = "average|avg|mean|mittelwert|moyenne"
_WORD = f"(sub[ -]?|grand )?total[es]?|somme|(zwischen|gesamt)?(sum(me)?|ergebnis)|gesamt|{_MEAN}"
_LABEL = rf"(?i)^({_WORD}|median)\b\W*|\W*\b({_WORD}|median)\W*$"
_REMARK = re.compile(r"^[#*(]|: |[^\W\d]{2}\S* \S+ \S")
_FEW_ROWS = 10


class Header(NamedTuple):
    row: int  # its place among the rows; the lower one of a header of two
    names: list[str]
    matches: int  # how many of the wanted names it holds


def find_header(rows: list[list[str]], names: list[str], tall: Collection[int] = ()) -> Header:
    """The first row with most names, or else about full. A `tall` one is merged with the next."""
    wanted, best = set(map(name_key, names)), {}
    rows = [[cell.strip() for cell in row] for row in rows]
    widest = max(len(set(row) - {""}) for row in rows)
    for i, (above, row) in enumerate(zip([[], *rows], rows, strict=False)):
        header = _under(above, row, wanted, i - 1 in tall)
        matches, own = (len(wanted.intersection(map(name_key, cells))) for cells in (header, row))
        is_full = len(set(row) - {""}) > widest / 2
        best[i not in tall, matches, own, is_full, -i] = Header(i, header, matches)
    return best[max(best)]


def _under(above: list[str], row: list[str], wanted: set[str], is_merged: bool) -> list[str]:
    """A row's names, completed by the row above if that is more than a title."""
    if len(set(above) - {""}) < 2 and not is_merged:
        return list(row)
    group, names = "", []
    for upper, lower in zip_longest(above[: len(row)], row, fillvalue=""):
        group = upper or group
        options = [lower, f"{group} {lower}", group * is_merged] if lower else [upper]
        usual = options[1].strip() if lower and row.count(lower) > 1 else options[0]
        names.append(next((name for name in options if name_key(name) in wanted), usual))
    return names


def tidied(table: Table) -> Table:
    """Drop blank rows and columns, repeated headers, units, totals, and notes under the table."""
    columns = [Cells.of(column) for _, column in table.frame.items()]
    used = [i for i, cells in enumerate(columns) if table.header[i] or not cells.blank.all()]
    if not used or table.frame.empty:
        return table
    frame, columns = table.frame.iloc[:, used], [columns[i] for i in used]
    blank = np.array([cells.blank for cells in columns]).T
    # In a table of one column, a quoted empty cell is a row whose value is blank.
    keep = frame.iloc[:, 0].notna().to_numpy(copy=True) if len(used) == 1 else ~blank.all(axis=1)
    headers = zip(columns, used, strict=True)
    keep &= ~np.all([pc.equal(cells.text, table.header[i]) for cells, i in headers], axis=0)
    extra, rows = _summaries(columns, blank, keep), np.flatnonzero(keep)
    head = [Numerals(Cells.of(c)) for _, c in frame.iloc[rows[:_FEW_ROWS]].items() if len(rows) > 2]
    units = sum(n.is_text[0] and n.is_number[1:].all() for n in head)  # such as EUR, over numbers
    extra[rows[:1]] |= units > 1 and not any(n.is_number[0] for n in head)
    has_spaces = pc.any(pc.match_substring(columns[0].text.filter(blank.sum(1) == 0), " ")).as_py()
    for before, row in reversed(list(pairwise(rows[-_FEW_ROWS:]))):
        gap, text = frame.index[row] - frame.index[before] - 1, columns[0].text[row].as_py()
        is_note = gap > _FEW_ROWS or (_REMARK.search(text) and (gap or not has_spaces))
        if not extra[row] and not (is_note and 1 == (~blank[row]).sum() < len(columns)):
            break
        extra[row] = True
    note = f"{table.source}: left out as totals or notes: row {listed(frame.index[extra], 15)}."
    return replace(table, frame=frame[keep & ~extra], notes=(note,) if extra.any() else ())


def adds_up(values: pd.DataFrame, rows: Array, summary: str, tolerance: float) -> pd.DataFrame:
    """Which cells of `rows` sum up the other rows since the last of `rows`, or all of them."""
    block, own = np.cumsum(rows) - rows, values[rows].to_numpy()
    found = np.zeros(own.shape, dtype=bool)
    for by in (block, np.zeros_like(block)):
        grouped = values[~rows].groupby(by[~rows])
        result, low, high = (grouped.agg(f).reindex(by[rows]) for f in (summary, "min", "max"))
        is_telling = (result != low) & (result != high) if summary == "sum" else low < high
        found |= np.isclose(own, result, rtol=tolerance, atol=0) & is_telling.to_numpy()
    return pd.DataFrame(found, values.index[rows], values.columns)


def _summaries(columns: list[Cells], blank: Array, keep: Array) -> Array:
    """The rows that open with a label such as Total or North Total, if all with it bear it out."""
    labels, first = pd.Series("", range(len(keep))), blank.argmin(axis=1)
    for j in np.unique(first):
        found = keep & (first == j) & np.asarray(pc.match_substring_regex(columns[j].text, _LABEL))
        labels[found] = columns[j].text.filter(found).to_pylist()
    if not (rows := (labels != "").to_numpy(copy=True)).any() or not (others := keep & ~rows).any():
        return np.zeros_like(rows)
    numerals, labels = [Numerals(cells) for cells in columns], labels[rows].str.lower()
    values = pd.DataFrame(np.array([n.values([*n.evidence(), "."][0]) for n in numerals]).T)[keep]
    is_numeric = np.array([n.is_number[others].mean() > 0.5 for n in numerals])
    # Weaker signs than a sum: a single row repeated, a cell that others have left blank, a mean.
    weak = (values == values.shift()).sum(axis=1)[labels.index] >= max(is_numeric.sum(), 2)
    weak |= blank[rows][:, blank[others].mean(axis=0) < 0.1].any(1) & (others.sum() > _FEW_ROWS)
    for summary, words in (("mean", _MEAN), ("median", "median")):
        weak |= adds_up(values, rows[keep], summary, 1e-3).any(axis=1) & labels.str.contains(words)
    groups = [pc.utf8_lower(columns[j].text).unique().to_pylist() for j in np.unique(first[rows])]
    sure = weak & labels.str.replace(_LABEL, "", regex=True).isin({""}.union(*groups))
    sure |= labels.str.match("sub.?total|grand total|zwischensumme") | is_numeric[first[rows]]
    sure |= adds_up(values, rows[keep], "sum", 1e-3).any(axis=1)
    rows[rows] = sure.groupby(labels).transform("all")
    return rows
