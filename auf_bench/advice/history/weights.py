"""What a column of weights says about the evidence in each row."""

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import kish
from auf_bench.tables.reader import Rows

_MOST_CASES = 2_000_000
_MOST_REPEATS = 4  # of a whole row, on average, in a table of counts


def weighted(task: Task, rows: Rows, kept: Array, is_counts: bool) -> tuple[Array, Array, str]:
    """A table of counts is written out case by case. In any other, a row is one draw of luck,
    however many cases it stands for, so weights are scaled to Kish's effective number of rows."""
    name = str(task.recording.weight)
    given = rows.frame[name].to_numpy(dtype=float)
    if (bad := ~(given[kept] >= 0)).any():
        problem = "is no number of cases. Write a number from 0 up, or remove the row."
        raise rows.reader.table.fault(name, int(kept[bad.argmax()]), problem)
    if not len(kept := kept[given[kept] > 0]):
        raise InputError(f"{name} is 0 in every row. Fill it in, or remove `weight`.")
    counts = given[kept]
    if is_counts:
        repeats = np.round(counts * min(_MOST_CASES / counts.sum(), 1)).astype(int)
        return (
            np.repeat(kept, repeats),
            np.ones(len(given)),
            f"{name} counts {counts.sum():,.0f} cases",
        )
    weights = np.zeros(len(given))
    weights[kept] = kish(counts)
    return kept, weights, f"by {name}, which leaves the evidence of {weights.sum():,.0f} equal rows"


def is_table(task: Task, rows: Rows, kept: Array) -> bool:
    """Whether most cases are in cells that have a row for each of several outcomes. The cells may
    be broken down by further columns, such as the month, as long as no row then repeats."""
    frame, table = rows.frame.iloc[kept], rows.reader.table
    counts = frame[str(task.recording.weight)].to_numpy(dtype=float)
    outcomes = frame.groupby(list(task.outcomes), dropna=False).ngroup().to_numpy()
    if (counts % 1).any() or outcomes.max() + 1 > len(frame) / 2:
        return False
    inputs = [frame[name].to_numpy() for name in task.variables if name not in task.outcomes]
    used = {table.position(name) for name in (*task.variables, str(task.recording.weight))}
    others = [
        rows.labels(header)[kept]
        for position, header in enumerate(table.header)
        if position not in used and table.header.count(header) == 1
    ]
    for keys, repeats in ((inputs, _MOST_REPEATS), ([*inputs, *others], 1)):
        cells = pd.Series(outcomes).groupby(keys, dropna=False)
        is_split = (cells.transform("nunique") > 1).to_numpy()
        if (
            counts[is_split].sum() > counts.sum() / 2
            and len(frame) <= repeats * cells.nunique().sum()
        ):
            return True
    return False
