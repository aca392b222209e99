"""All that a fit takes from the table's other columns, which a saved model then does without."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.history import groups
from auf_bench.advice.history.weights import is_table
from auf_bench.arrays import Array
from auf_bench.problem.task import Task
from auf_bench.tables.reader import Rows


@dataclass(frozen=True)
class Structure:
    """The groups that columns name, and whether the weights count the cases of a summary table."""

    groupings: list[groups.Grouping]
    is_counts: bool

    @classmethod
    def of(cls, task: Task, rows: Rows) -> "Structure":
        keys, kept = task.recording, np.flatnonzero(~void_rows(task, rows.frame))
        named = [groups.declared(task, rows)] if keys.group else groups.named_in_table(task, rows)
        return cls(list(named), bool(keys.weight and len(kept) and is_table(task, rows, kept)))


def void_rows(task: Task, frame: pd.DataFrame) -> Array:
    """Those without any action or outcome."""
    return frame[[*task.actions, *task.outcomes]].isna().all(axis=1).to_numpy()
