"""A task file to fill in, which describes each column of a table and gives none a role."""

import json
import re
import textwrap

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.tables.categories import Levels
from auf_bench.tables.cells import Reading, Table, name_key, visible
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.dates import Dates, read_dates
from auf_bench.tables.reader import evident_kind, has_too_many

_LEVELS_SHOWN = 8
_WIDTH, _WIDEST_NAME = 100, 32
_KEYS = """
# What is known before acting, as in [region, income].
context: []

# What you can set. Give each its range or its values:
#   rate: {min: 3, max: 18}
#   plan: {values: [basic, plus]}
actions:

# What counts as success. Every line has to hold:
#   - profit >= 0
#   - status == "repaid"
# In a goal, a name with spaces or symbols goes in backticks: `net profit` >= 0
goal:

# Other columns that swayed both the past actions and the outcomes. Write [] if there are none.
# Leave out whatever the actions affect. A `graph` can stand in place of this key.
# If you cannot say which is which, write `graph: learn` and list them under `others`.
confounders:

# Columns whose numbers are codes for categories.
categorical: []
"""


def starter_task(table: Table, reading: Reading) -> str:
    """The text of the file. It is refused as a task until the user has filled it in."""
    if table.frame.empty:
        raise InputError(f"{table.source}: the table has a header but no rows.")
    names = list(dict.fromkeys(name for name in table.header if name))
    width = min(max((len(_typed(name)) for name in names), default=0), _WIDEST_NAME)
    lines = [
        f"A task for {table.source}, which has {len(table.frame):,} rows.",
        "Give the columns that matter a role below. The others are left unused.",
        "",
    ]
    for name in names:
        lines += textwrap.wrap(
            _described(table, name, reading),
            _WIDTH - 2,
            initial_indent=f"  {_typed(name):{width}}  ",
            subsequent_indent=" " * (width + 4),
            break_on_hyphens=False,
        )
    lines += ["", *table.notes] if table.notes else []
    printable = ("".join(c if c.isprintable() else " " for c in line) for line in lines)
    return "".join(f"# {line}".rstrip() + "\n" for line in printable) + _KEYS


def _typed(text: str) -> str:
    """A name or a category as it has to be typed in a YAML list."""
    is_plain = re.fullmatch(r"[^\W\d][\w .-]*", text := visible(text))
    is_plain = is_plain if name_key(text) not in ("true", "false", "null") else None
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def _described(table: Table, name: str, reading: Reading) -> str:
    """The column's kind, range and blanks, or what keeps it from being read."""
    try:
        reader = ColumnReader(table, [name], reading)
        kind = evident_kind(reader, name)
        describe = _categories if kind is Levels else _dates if kind is Dates else _numbers
        text, blank = describe(reader, name)
    except InputError as error:
        return f"needs attention: {str(error).removeprefix(f'{table.source}: ')}"
    return "always blank" if blank.all() else f"{text}; {blank.sum():,} blank"


def _dates(reader: ColumnReader, name: str) -> tuple[str, Array]:
    days = read_dates(reader, name, reader.reading.dates)[0]
    first, last = (np.datetime64(int(np.floor(end(days))), "D") for end in (np.nanmin, np.nanmax))
    return f"date, {first} to {last}", np.isnan(days)


def _numbers(reader: ColumnReader, name: str) -> tuple[str, Array]:
    values, unit = reader.numbers(name, reader.numerals(name))
    reader.refuse_codes(name, values)
    known = pd.Series(values).dropna()
    kind = "whole number" if (known % 1 == 0).all() else "number"
    sign = (
        " in percent" if unit.percent else f" in {unit.currency.upper()}" if unit.currency else ""
    )
    few = f" ({known.nunique()} values)" if known.nunique() <= _LEVELS_SHOWN else ""
    return f"{kind}{sign}, {known.min():.10g} to {known.max():.10g}{few}", np.isnan(values)


def _categories(reader: ColumnReader, name: str) -> tuple[str, Array]:
    found = reader.spellings(name)
    if count := has_too_many(found):
        text = f"text with {count:,} different values, too many for categories"
        return text, np.array([not text for text in found.texts])[found.rows]
    levels = Levels.fit(found, (), pd.DataFrame(), reader.reading.is_exact(name))
    column = levels.read(found)[0]
    values = [_typed(str(value)[:_WIDEST_NAME]) for value in column.value_counts().index]
    kind = "yes/no" if levels.is_yes_no else "category"
    return f"{kind}: {listed(values, _LEVELS_SHOWN)}", column.isna().to_numpy()
