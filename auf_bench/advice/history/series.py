"""Reading a history, which for a task with rounds is a series: each row follows another."""

from dataclasses import replace

import numpy as np
import pandas as pd

from auf_bench.advice.history.evidence import history_columns
from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.problem.task import Task
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.reader import Rows, typed_rows

# A step in time this many times the usual one has skipped a round. Months differ by less, and so
# do two rounds' worth from one.
_SKIPPED = 1.75


def history_rows(table: Table, task: Task, reading: Reading) -> Rows:
    """With blanks kept. `prev` columns that the table lacks are taken from the row before."""
    lags = {lag: name for lag, name in task.lags.items() if not table.has(lag)}
    names = [name for name in history_columns(task) if name not in lags]
    rows = typed_rows(table, task, names, reading, keep_blanks=True)
    if not lags:
        return rows
    now, before, notes = _pairs(task, rows)
    if not len(now):
        raise InputError(f"{table.source}: no row follows another in its series. Check `group`.")
    lagged = {lag: rows.frame[name].to_numpy()[before] for lag, name in lags.items()}
    table = replace(table, frame=table.frame.iloc[now].assign(**lagged))
    return replace(
        rows,
        frame=rows.frame.iloc[now].reset_index(drop=True).assign(**lagged),
        kinds=rows.kinds | {lag: rows.kinds[name] for lag, name in lags.items()},
        notes=(*rows.notes, *notes),
        reader=ColumnReader(table, names, reading),
    )


def _pairs(task: Task, rows: Rows) -> tuple[Array, Array, list[str]]:
    """The rows that follow another in their series, those others, and notes for the user."""
    keys, n = task.recording, len(rows.frame)
    labels = np.column_stack([np.zeros(n, int), *map(rows.labels, keys.group)])
    series = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    time = rows.frame[keys.time].to_numpy(dtype=float) if keys.time else np.arange(n)
    order = np.lexsort([time, series])
    order = order[((labels >= 0).all(axis=1) & pd.notna(time))[order]]
    is_next = series[order[1:]] == series[order[:-1]]
    now, before = order[1:][is_next], order[:-1][is_next]
    if not keys.time:
        within = f" within each {listed(keys.group)}" if keys.group else ""
        said = f"rows are taken as successive rounds{within}, in the table's order"
        return now, before, [f"{rows.source}: {said}. `time` in the task gives another order."]
    steps = time[now] - time[before]
    if (steps == 0).any():
        raise rows.reader.table.fault(
            keys.time,
            int(now[(steps == 0).argmax()]),
            "is the time of two rounds. Name the column that tells series apart as `group`.",
        )
    follows = steps < _SKIPPED * (np.median(steps) if len(steps) else 0)
    said = f"{(~follows).sum():,} rows come after a gap in {keys.time}, and only start a series"
    return now[follows], before[follows], [f"{rows.source}: {said}."] * (not follows.all())
