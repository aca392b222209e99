"""A plan that the user gives, as a row of actions for each row of the logged table."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auf_bench.advice.plan import CLASH_SUFFIX
from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.problem.actions import Discrete
from auf_bench.problem.goal import Level
from auf_bench.problem.task import Task
from auf_bench.tables.categories import key_of, spelling
from auf_bench.tables.cells import NOTHING, UNKNOWN, Cells, Reading, Table, name_key
from auf_bench.tables.new_rows import NewRows, typed_like
from auf_bench.tables.reader import Rows
from auf_bench.tables.sources import read_table
from auf_bench.tables.writer import as_text

_ROUNDED = 0.05  # standard deviations by which saving a plan may have rounded its context
_IN_ORDER = "The plan needs a row for each row of the table, in the same order."


def read_plan(path: Path, task: Task, logged: Rows, reading: Reading) -> Table:
    """In a file of actions alone, a case that is left alone is a blank row, so those count where
    there would be too few rows without them. Then all count: a spare one could be anywhere."""
    names, count = list(task.actions), len(logged.frame)
    if len((table := read_table(path, names, reading)).frame) >= count:
        return table
    return read_table(path, names, reading, tidy=False)


def planned_actions(task: Task, logged: Rows, plan: Table, reading: Reading) -> NewRows:
    """The plan's actions, typed as the logged ones are, once it is clear that the rows agree."""
    table = logged.reader.table
    if len(plan.frame) != len(table.frame):
        raise InputError(
            f"{plan.source} has {len(plan.frame):,} rows, but {table.source} has "
            f"{len(table.frame):,}. {_IN_ORDER} A blank row is one that sets nothing; a column of "
            "IDs keeps such rows in place."
        )
    found = typed_like(logged, plan, list(task.actions), reading)
    copies = _copies(task, table, plan)
    _check_context(task, logged, copies, reading)
    _check_order(table, copies)
    actions = found.frame.copy()
    for name, unseen in found.unseen.items():
        if unseen.any():
            actions.loc[unseen, name] = _untried(task, plan, name, unseen)
    return replace(found, frame=actions)


def check_index(table: pd.DataFrame, plan: pd.DataFrame, task: Task, actions: pd.DataFrame) -> None:
    """Refuse DataFrames that pair up in one way by position and in another by index."""
    if any(name in plan for name in task.context) or not plan.index.is_unique:
        return
    if ((places := plan.index.get_indexer(table.index)) < 0).any() or not table.index.is_unique:
        return
    if not actions.iloc[places].reset_index(drop=True).equals(actions):
        raise InputError(
            "plan has the index of table in another order, so its rows could be meant either way. "
            "Pass plan.loc[table.index] to go by index, or plan.set_axis(table.index) by position."
        )


def _untried(task: Task, plan: Table, name: str, unseen: Array) -> Array:
    """Values that the task lists and the table lacks, and words for a blank."""
    action = task.actions[name]
    values = action.values if isinstance(action, Discrete) else ()
    known: dict[str, Level] = dict.fromkeys(UNKNOWN | NOTHING, np.nan)
    known |= {key_of(value): value for value in values}
    keys = as_text(plan.column(name))[unseen].map(key_of)
    if len(strange := keys.index[~keys.isin(known)]):
        problem = f"is not one of its values ({listed(map(spelling, values))}). Correct the cell."
        raise plan.fault(name, int(strange[0]), problem)
    return keys.map(known).to_numpy()


def _copies(task: Task, table: Table, plan: Table) -> Table:
    """The plan's copies of the table's columns, under the table's names. `recommend` adds a suffix
    to those that are named like its own."""
    places = {name_key(name): place for place, name in enumerate(plan.header)}
    own, actions = set(map(name_key, table.header)), set(map(name_key, task.actions))
    found = {}
    for name in table.header:
        key, moved = name_key(name), name_key(name + CLASH_SUFFIX)
        if moved in places and moved not in own:
            found[name] = places[moved]
        elif key and key in places and key not in actions:
            found[name] = places[key]
    frame = plan.frame.iloc[:, list(found.values())].set_axis(list(found), axis=1)
    return Table(plan.source, frame, plan.separator)


def _check_context(task: Task, logged: Rows, copies: Table, reading: Reading) -> None:
    names = [name for name in task.context if name_key(name) in map(name_key, copies.header)]
    found = typed_like(logged, copies, names, reading)
    for name in names:
        ours, theirs = logged.frame[name], found.frame[name]
        differs = (ours != theirs) & ours.notna() & (theirs.notna() | found.unseen.get(name, False))
        if name in found.numeric:
            differs &= (ours - theirs).abs() > _ROUNDED * ours.std()
        if differs.any():
            raise _mismatch(logged.reader.table, copies, name, differs.to_numpy())


def _check_order(table: Table, copies: Table) -> None:
    """Any other column, such as an ID, gives away rows that were sorted: the same cells, moved."""
    for name in (name for name in copies.header if table.header.count(name) == 1):
        ours, theirs = (_comparable(source.column(name)) for source in (table, copies))
        if (differs := ours != theirs).any() and (np.sort(ours) == np.sort(theirs)).all():
            raise _mismatch(table, copies, name, differs)


def _comparable(column: "pd.Series") -> Array:
    """A hash of each cell, which is the same for a number and for its text."""
    cells = Cells.of(column)
    texts = pd.Series(cells.text.to_numpy(zero_copy_only=False))
    numbers = pd.to_numeric(texts, errors="coerce").fillna(pd.Series(cells.numbers)).astype(float)
    return np.where(numbers.isna(), *(pd.util.hash_array(v.to_numpy()) for v in (texts, numbers)))


def _mismatch(table: Table, copies: Table, name: str, rows: Array) -> InputError:
    row = int(rows.argmax())
    cell = as_text(table.column(name)).fillna("")[row][:60]
    filled = replace(copies, frame=copies.frame.astype(object).fillna(""))
    return filled.fault(
        name, row, f"is {cell!r} in row {table.frame.index[row]} of {table.source}. {_IN_ORDER}"
    )
