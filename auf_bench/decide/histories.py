"""Deciding a stage for many episodes: each distinct history once, and alike ones together."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.batches import joined, taken
from auf_bench.numerics.batching import blocks
from auf_bench.problem.choices import left_alone, with_baselines
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.task import Task

_EPISODES_AT_ONCE = 4096


class StageByStage(ABC):
    """A staged policy, which on a task of one stage can be asked as any other."""

    @abstractmethod
    def decide_stage(self, stage: int, seen: pd.DataFrame, done: pd.DataFrame) -> Decisions: ...

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        return self.decide_stage(1, contexts, contexts[[]])


def by_history(
    decide: Callable[[pd.DataFrame, pd.DataFrame], Decisions],
    task: Task,
    stage: int,
    seen: pd.DataFrame,
    done: pd.DataFrame,
) -> Decisions:
    """Call `decide(seen, done)` on episodes in which the same actions were set.

    The `done` that it gets has only those actions, a baseline counting as set.
    """
    if not len(seen):
        return Decisions(left_alone(task.at(stage), 0), np.empty(0), notes=[])
    seen = seen[list(task.seen(stage))].reset_index(drop=True)
    done = done.reset_index(drop=True).reindex(seen.index)[list(task.done(stage))]
    for earlier in range(1, stage):
        done = with_baselines(task.at(earlier), seen, done)
    first, copies = distinct_rows(pd.concat([seen, done], axis=1, ignore_index=True))
    is_set = done.iloc[first].notna()
    patterns = distinct_rows(is_set)[1]
    parts, order = [], []
    for group in (np.flatnonzero(patterns == pattern) for pattern in np.unique(patterns)):
        altered = done.loc[:, is_set.iloc[group[0]].to_numpy(bool)]
        for block in blocks(len(group), 1, _EPISODES_AT_ONCE):
            order.append(group[block])
            parts.append(decide(seen.iloc[first[order[-1]]], altered.iloc[first[order[-1]]]))
    return taken(joined(parts), np.argsort(np.concatenate(order))[copies])


def distinct_rows(table: pd.DataFrame) -> tuple[Array, Array]:
    """The first of each set of equal rows, and the set of each row."""
    keys = pd.util.hash_pandas_object(table, index=False) if table.shape[1] else [0] * len(table)
    return np.unique(keys, return_index=True, return_inverse=True)[1:]
