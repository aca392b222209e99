"""Deciding many contexts a batch at a time, so that memory does not grow with them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.numerics.batching import blocks
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.task import Task


def in_batches(
    decide: Callable[[pd.DataFrame], Decisions], task: Task, contexts: pd.DataFrame, size: int
) -> Decisions:
    parts = [decide(contexts.iloc[batch]) for batch in blocks(len(contexts), 1, size)]
    if not parts:
        return Decisions(left_alone(task, 0), np.empty(0), notes=[])
    return joined(parts)


def joined(parts: Sequence[Decisions]) -> Decisions:
    arrays = {n: np.concatenate([getattr(part, n) for part in parts]) for n in _arrays(parts[0])}
    return replace(
        parts[0].with_arrays(**arrays),
        actions=pd.concat([part.actions for part in parts], ignore_index=True),
        notes=[note for part in parts for note in part.notes or ()] or None,
    )


def taken(decisions: Decisions, rows: Array) -> Decisions:
    """The decisions at the positions `rows`, which may repeat."""
    return replace(
        decisions.with_arrays(**{n: getattr(decisions, n)[rows] for n in _arrays(decisions)}),
        actions=decisions.actions.iloc[rows].reset_index(drop=True),
        notes=decisions.notes and np.array(decisions.notes, dtype=object)[rows].tolist(),
    )


def _arrays(decisions: Decisions) -> list[str]:
    return [name for name, value in vars(decisions).items() if isinstance(value, np.ndarray)]
