"""A user's table as typed columns for a task's variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed, unknown
from auf_bench.problem.actions import Discrete
from auf_bench.problem.conditions import equated
from auf_bench.problem.goal import Level
from auf_bench.problem.syntax import Name
from auf_bench.problem.task import Task
from auf_bench.tables.categories import Levels, Spellings, key_of
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader, Unit
from auf_bench.tables.dates import Dates, are_dates, read_dates
from auf_bench.tables.layout import adds_up
from auf_bench.tables.percent import as_fractions
from auf_bench.tables.sources import read_table

MAX_LEVELS = 1000
_FEW_LEVELS = 12
_Outcomes = pd.DataFrame | None  # as numbers; None while they are being read themselves
_Typed = tuple["pd.Series", Unit | Levels | Dates]


@dataclass(frozen=True)
class Rows:
    """Floats, or text for text. `dropped` counts the rows that were left out for a blank."""

    source: str
    frame: pd.DataFrame
    dropped: int
    kinds: dict[str, Unit | Levels | Dates]
    notes: tuple[str, ...]  # what was left out or decided while reading, for the user
    reader: ColumnReader
    encoding: str | None = None  # of a text file that is not Unicode

    def labels(self, name: str) -> Array:
        """Any column of the table as codes in the order of its texts, with -1 for a blank."""
        found = self.reader.spellings(name)
        if isinstance(kind := self.kinds.get(name), Levels):
            return pd.factorize(kind.read(found)[0], sort=True)[0]
        texts = np.array([text or None for text in found.texts], dtype=object)
        return np.asarray(pd.factorize(texts, sort=True)[0][found.rows])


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
    reader, source = ColumnReader(table, names, reading), table.source
    if table.frame.empty:
        raise InputError(f"{source}: the table has a header but no rows.")
    outcomes = {name: _column(reader, task, name, None) for name in names if name in task.outcomes}
    seen = pd.DataFrame({name: values for name, (values, _) in outcomes.items()})
    evidence = pd.get_dummies(seen, dtype=float) if outcomes else seen
    columns = {name: outcomes.get(name) or _column(reader, task, name, evidence) for name in names}
    frame = pd.DataFrame({name: values for name, (values, _) in columns.items()}, copy=False)
    kinds = {name: kind for name, (_, kind) in columns.items()}
    _clear_totals(table, frame, frame[[name for name in kinds if isinstance(kinds[name], Unit)]])
    frame, notes = (frame, []) if keep_blanks else _complete(frame, source)
    percent = {name for name, kind in kinds.items() if isinstance(kind, Unit) and kind.percent}
    scaled = percent if reading.percent == "fraction" else set()
    if percent and reading.percent is None:
        scaled = as_fractions(task, frame, percent, source)
    for name in scaled:
        frame[name], kinds[name] = hundredths(frame[name].to_numpy()), Unit(True, per=100.0)
    meanings = {"0.12": sorted(scaled), "12": sorted(percent - scaled)}
    notes += [f"{source}: 12% is read as {m} in {listed(g)}." for m, g in meanings.items() if g]
    dropped = len(table.frame) - len(frame)
    return Rows(source, frame, dropped, kinds, (*reader.notes, *notes), reader, table.encoding)


def named_levels(task: Task, name: str) -> list[Level]:
    """The values that the task's goal, actions and expressions compare a variable with."""
    levels = [t.level for t in task.goal.terms if t.name == name and t.level is not None]
    if isinstance(action := task.actions.get(name), Discrete):
        levels += action.values
    if name in task.baselines and isinstance(level := task.baselines[name].tree, str):
        levels += [level] * (level not in levels)
    return levels + [v for rule in task.formulas for n, v in rule.comparisons if n == name]


def _copied_levels(task: Task, name: str) -> list[Level]:
    """The texts of an action whose baseline is this column, or which is compared with it. The
    column has to spell them alike."""
    copies = {key for key, rule in task.baselines.items() if rule.tree == Name(name)}
    copies |= equated(task.formulas, name)
    actions = (action for key, action in task.actions.items() if key in copies)
    return [v for a in actions if isinstance(a, Discrete) for v in a.values if isinstance(v, str)]


def evident_kind(reader: ColumnReader, name: str) -> type[Unit | Levels | Dates]:
    """What a column is by its own cells, when the task does not say."""
    if are_dates(column := reader.table.column(name)):
        return Dates
    found = reader.numerals(name)
    is_mostly = found.is_number.sum() >= max(found.is_text.sum(), 1)
    return Unit if is_mostly or column[found.is_number].nunique() > _FEW_LEVELS else Levels


def has_too_many(found: Spellings) -> int:
    """The number of different values if they are too many for categories, or else 0."""
    count = len(set(map(key_of, found.texts)) - {""})
    return count if count > min(MAX_LEVELS, max(_FEW_LEVELS, len(found.rows) / 2)) else 0


def _column(reader: ColumnReader, task: Task, name: str, outcomes: _Outcomes) -> _Typed:
    parents = [task.recording.weight, *(p for rule in task.formulas for p in rule.parents)]
    terms = [term.name for term in task.goal.terms if term.level is None]
    is_arithmetic = name in (*parents, *terms, *(task.actions.keys() - task.categorical))
    is_text = str in map(type, [*named_levels(task, name), *_copied_levels(task, name)])
    is_category = is_text or (name in task.categorical and not is_arithmetic)
    kind = Levels if is_category else Unit if is_arithmetic else evident_kind(reader, name)
    if kind is Levels and name == task.recording.time:
        kind = Unit
    if kind is Levels:
        return _category(reader, task, name, outcomes)
    if kind is Dates:
        days, dates = read_dates(reader, name, reader.reading.dates)
        return pd.Series(days), dates
    found = reader.numerals(name)
    remedy = "" if is_arithmetic else ", or list the column under `categorical` in the task"
    if name == task.recording.time:
        remedy = ", as `time` has to be a number or a date"
    if name in task.outcomes and not found.is_number.any():
        remedy = f', or compare it with a level in the goal, as in {name} == "text"'
    values, unit = reader.numbers(name, found, remedy)
    if name != task.recording.weight:  # a count of 999 is as good as any
        reader.refuse_codes(name, values)
    return pd.Series(values), unit


def _category(reader: ColumnReader, task: Task, name: str, outcomes: _Outcomes) -> _Typed:
    found, named = reader.spellings(name), named_levels(task, name)
    place = f"{reader.table.source}: column {name!r}"
    if count := has_too_many(found):
        problem = f"has {count:,} different values in {len(found.rows):,} rows: too many categories"
        raise InputError(f"{place} {problem}. Leave an ID out of the task, or group rare values.")
    try:
        levels = Levels.fit(
            found, [*named, *_copied_levels(task, name)], outcomes, reader.reading.is_exact(name)
        )
    except InputError as error:
        remedy = f'If they are one, spell them alike. If they are two, add --exact "{name}".'
        raise InputError(f"{place}: {error} {remedy}") from None
    known = list(dict.fromkeys(levels.labels.values()))
    absent = [level for level in named if level not in known]
    # A listed value of an action may be new, but a goal or bound that names one is a slip.
    if known and absent and (name not in task.actions or len(absent) == len(named)):
        advice = unknown("value", absent[0], known).replace("Choose from", "The table has")
        raise InputError(f"{place}: the task names an {advice}")
    column, _, merged = levels.read(found)
    reader.note_merged(name, merged)
    if name in task.outcomes and column.dtype == float and np.all(np.abs(named) < _FEW_LEVELS):
        reader.refuse_codes(name, column.to_numpy())
    return column, levels


def _clear_totals(table: Table, frame: pd.DataFrame, values: pd.DataFrame) -> None:
    """Blank the unlabelled totals that have blanks. A full last row of them passes for a case."""
    for rows in (frame.isna().any(axis=1).to_numpy(), frame.index == len(frame) - 1):
        if (is_large := values[rows].abs() > 3 * values[~rows].abs().max()).any(axis=None):
            is_sum = adds_up(values, rows, "sum", 1e-6) & is_large
            if frame.loc[totals := is_sum.index[is_sum.any(axis=1)]].notna().all(axis=1).any():
                problem = "is the sum of the cells above it. Remove the row of totals."
                raise table.fault(str(is_sum.any().idxmax()), len(frame) - 1, problem)
            frame.loc[totals] = np.nan


def _complete(frame: pd.DataFrame, source: str) -> tuple[pd.DataFrame, list[str]]:
    counts, kept = frame.isna().sum().sort_values(ascending=False, kind="stable"), frame.dropna()
    where = listed(f"{name}: {count:,}" for name, count in counts.items() if count)
    if kept.empty:
        problem = f"every one of the {len(frame):,} rows has a blank in a used column ({where})."
        raise InputError(f"{source}: {problem} Fill them in, or leave the column out of the task.")
    note = f"left out {len(frame) - len(kept):,} of {len(frame):,} rows for blanks ({where})."
    return kept.reset_index(drop=True), [f"{source}: {note}"] if where else []


def hundredths(values: Array) -> Array:
    """values / 100, as the same floats that typing the fractions would give."""
    rounded = np.round(exact := values / 100, 12)
    return np.where(np.isclose(rounded, exact, rtol=1e-15, atol=0), rounded, exact)
