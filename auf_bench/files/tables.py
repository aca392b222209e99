"""A user's table as typed columns for a task's variables."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from auf_bench.problem.task import Task


@dataclass(frozen=True)
class Rows:
    """Complete rows: floats, or text for text. `dropped` counts the rows that had a blank."""

    frame: pd.DataFrame
    dropped: int
    notes: tuple[str, ...] = ()


def read_rows(path: Path, task: Task, names: Sequence[str] | None = None) -> Rows:
    """Read the columns `names`, which default to all of the task's variables."""
    frame = pd.read_csv(path)[list(task.variables if names is None else names)]
    kept = frame.dropna().reset_index(drop=True)
    numeric = dict.fromkeys(kept.select_dtypes("number").columns, float)
    return Rows(kept.astype(numeric), len(frame) - len(kept))
