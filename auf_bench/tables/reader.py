"""A user's table as typed columns for a task's variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed, unknown
from auf_bench.problem.actions import Discrete
from auf_bench.problem.expressions import walk
from auf_bench.problem.goal import Level
from auf_bench.problem.syntax import Call, Name
from auf_bench.problem.task import Task
from auf_bench.tables.categories import Levels, Spellings
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.numbers import Numerals
from auf_bench.tables.percent import fraction_columns
from auf_bench.tables.sources import read_table

MAX_LEVELS = 1000
_FEW_LEVELS = 12


@dataclass(frozen=True)
class Unit:
    """How a numeric column was written. One with percent signs was divided by `per`."""

    percent: bool = False
    per: float = 1.0
    currency: str = ""


@dataclass(frozen=True)
class Rows:
    """Floats, or text for text. `dropped` counts the rows that were left out for a blank."""

    source: str
    frame: pd.DataFrame
    dropped: int
    kinds: dict[str, Unit | Levels]
    notes: tuple[str, ...]  # what was left out or decided while reading, for the user
    reader: ColumnReader

    def labels(self, name: str) -> Array:
        """Any column of the table as codes in the order of its values, with -1 for a blank."""
        found = self.reader.spellings(name)
        codes = np.unique(["", *found.keys], return_inverse=True)[1][1:] - 1
        return np.asarray(codes[found.rows])


def read_rows(
    path: Path, task: Task, names: Sequence[str] | None = None, reading: Reading | None = None
) -> Rows:
    """Read the columns `names` of a file. They default to all of the task's variables."""
    reading, names = reading or Reading(), task.variables if names is None else names
    return typed_rows(read_table(path, names, reading), task, names, reading)


def typed_rows(
    table: Table, task: Task, names: Sequence[str], reading: Reading, keep_blanks: bool = False
) -> Rows:
    """The table's rows, in the task's units and with its spelling of categories."""
    reader = ColumnReader(table, names, reading)
    if table.frame.empty:
        raise InputError(f"{table.source}: the table has a header but no rows.")
    columns = {name: _column(reader, task, name) for name in names}
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()}, copy=False)
    _refuse_sum(table, frame)
    frame, notes = (frame, []) if keep_blanks else _complete(frame, table.source)
    kinds = {name: kind for name, (_, kind) in columns.items()}
    for name, kind in kinds.items():
        if isinstance(kind, Levels):
            seen = set(frame[name].unique())
            labels = {key: label for key, label in kind.labels.items() if label in seen}
            kinds[name] = Levels(labels, kind.is_yes_no)
    percent = [name for name, kind in kinds.items() if isinstance(kind, Unit) and kind.percent]
    fractions = set(percent if reading.percent == "fraction" else [])
    if percent and reading.percent is None:
        values = {name: frame[name].ffill().bfill().to_numpy() for name in names}
        fractions = fraction_columns(task, values, percent, table.source)
    for name in fractions:
        frame[name], kinds[name] = hundredths(frame[name].to_numpy()), Unit(True, per=100.0)
    for meaning, group in (("0.12", fractions), ("12", set(percent) - fractions)):
        if group:
            notes.append(f"{table.source}: 12% is read as {meaning} in {listed(sorted(group))}.")
    return Rows(
        table.source, frame, len(table.frame) - len(frame), kinds, (*table.notes, *notes), reader
    )


def hundredths(values: Array) -> Array:
    """values / 100, as the same floats that typing the fractions would give."""
    rounded = np.round(exact := values / 100, 12)
    return np.where(np.isclose(rounded, exact, rtol=1e-15, atol=0), rounded, exact)


def named_levels(task: Task, name: str) -> list[Level]:
    """The values that the task's goal, actions and bounds compare a variable with."""
    levels = [t.level for t in task.goal.terms if t.name == name and t.level is not None]
    for key, action in task.actions.items():
        if isinstance(action, Discrete):
            levels += action.values if key == name else []
            continue
        for node in (*walk(action.low.tree), *walk(action.high.tree)):
            if isinstance(node, Call) and node.function in ("==", "!=") and Name(name) in node.args:
                levels += [side for side in node.args if isinstance(side, str | float)]
    return levels


def _column(reader: ColumnReader, task: Task, name: str) -> "tuple[pd.Series, Unit | Levels]":
    named = named_levels(task, name)
    is_text = any(isinstance(level, str) for level in named)
    is_arithmetic = not is_text and _is_arithmetic(task, name)
    if is_text or (name in task.categorical and not is_arithmetic):
        return _category(reader, task, name)
    found = reader.numerals(name)
    if not is_arithmetic and not _looks_numeric(found):
        return _category(reader, task, name)
    remedy = "" if is_arithmetic else ", or list the column under `categorical` in the task"
    if name in task.outcomes and not found.is_number.any():
        remedy = f', or compare it with a level in the goal, as in {name} == "text"'
    numbers = reader.numbers(name, found, remedy)
    reader.refuse_codes(name, numbers.values)
    return pd.Series(numbers.values), Unit(numbers.percent, currency=numbers.currency)


def _is_arithmetic(task: Task, name: str) -> bool:
    """Whether the task calculates with the variable, so that it has to be a number."""
    parents = [p for a in task.actions.values() if not isinstance(a, Discrete) for p in a.parents]
    return (
        name in parents
        or (name in task.actions and name not in task.categorical)
        or any(term.name == name and term.level is None for term in task.goal.terms)
    )


def _looks_numeric(found: Numerals) -> bool:
    if found.is_number.sum() >= max(found.is_text.sum(), 1):
        return True
    distinct = pc.count_distinct(found.cells.text.filter(found.is_number)).as_py()
    return bool(distinct + len(np.unique(found.cells.numbers)) > _FEW_LEVELS)


def _category(reader: ColumnReader, task: Task, name: str) -> "tuple[pd.Series, Levels]":
    found, named = reader.spellings(name), named_levels(task, name)
    _refuse_identifiers(reader.table, name, found)
    levels = Levels.fit(found, named, name in task.outcomes)
    known = list(levels.labels.values())
    absent = [level for level in named if level not in known]
    # A listed value of an action may be new, but a goal or bound that names one is a slip.
    if known and absent and (name not in task.actions or len(absent) == len(named)):
        advice = unknown("value", absent[0], known).replace("Choose from", "The table has")
        raise InputError(f"{reader.table.source}: column {name!r}: the task names an {advice}")
    return levels.read(found)[0], levels


def _refuse_identifiers(table: Table, name: str, found: Spellings) -> None:
    count = len(found.present)
    if count > min(MAX_LEVELS, max(_FEW_LEVELS, len(found.rows) / 2)):
        raise InputError(
            f"{table.source}: column {name!r} has {count:,} different values in "
            f"{len(found.rows):,} rows, such as {str(found.written[-1])[:60]!r}: too many to learn "
            "from as categories. Leave an ID out of the task, group rare categories, and write a "
            "date or a quantity as a plain number."
        )


def _refuse_sum(table: Table, frame: pd.DataFrame) -> None:
    """A totals row without a label would pass for a case."""
    if frame.iloc[-1].isna().any():
        return
    for name, column in frame.select_dtypes(float).items():
        above, last = column.iloc[:-1].dropna(), column.iloc[-1]
        if abs(last) > 3 * above.abs().max() and np.isclose(last, above.sum(), rtol=1e-6):
            problem = "{} is the sum of the cells above it. Remove the row of totals."
            raise table.fault(str(name), len(frame) - 1, problem)


def _complete(frame: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    blank = frame.isna()
    if not (incomplete := blank.any(axis=1)).any():
        return frame, []
    counts = blank.sum().sort_values(ascending=False, kind="stable")
    where = listed(f"{name}: {count:,}" for name, count in counts.items() if count)
    if incomplete.all():
        raise InputError(
            f"{source}: every one of the {len(frame):,} rows has a blank in a used column "
            f"({where}). Fill them in, or leave the column out of the task."
        )
    note = f"{source}: left out {incomplete.sum():,} of {len(frame):,} rows for blanks ({where})."
    return frame[~incomplete].reset_index(drop=True), [note]
