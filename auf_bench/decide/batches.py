"""Deciding many contexts a batch at a time, so that memory does not grow with them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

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
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name, value in vars(parts[0]).items()
        if isinstance(value, np.ndarray)
    }
    return replace(
        parts[0],
        actions=pd.concat([part.actions for part in parts], ignore_index=True),
        notes=[note for part in parts for note in part.notes or ()] or None,
        **joined,
    )
