"""What is known of a batch of episodes at one stage, and which of it bears on their future."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.decide.histories import distinct_rows
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.numerics.batching import blocks
from auf_bench.problem.choices import with_baselines
from auf_bench.problem.rounds import in_round, position, round_view
from auf_bench.problem.task import Task

_EPISODES_AT_ONCE = 1024


def set_name(action: str) -> str:
    """The key of whether an action was set, and so is no evidence about its causes."""
    return f"\0set {action}"


def total_name(name: str) -> str:
    """The key of a goal variable's sum over the finished rounds."""
    return f"\0total {name}"


def total_names(task: Task) -> list[str]:
    return [total_name(name) for name in task.goal.names] if task.rounds else []


def stage_count(task: Task) -> int:
    return len(task.stages) * (task.rounds or 1)


def shown(task: Task, stage: int) -> list[str]:
    """What a stage of one round may know: all that was seen, and the actions before it."""
    return list(dict.fromkeys([*task.seen(stage), *task.done(stage)]))


@dataclass(frozen=True)
class States:
    """Episodes at the unrolled stage `number`, under the names of one round and in raw units.

    `table` has the columns that are `shown`, blank for an action that was neither set nor seen,
    then whether each earlier action was set, and the goal's totals. A round opens by showing all
    of the round before, so nothing older matters.
    """

    task: Task
    number: int
    table: pd.DataFrame

    @classmethod
    def of(cls, task: Task, number: int, seen: pd.DataFrame, done: pd.DataFrame) -> "States":
        """From the columns of the unrolled task."""
        (now, stage), totals = position(task, number), {}
        seen, done = seen.reset_index(drop=True), done.reset_index(drop=True)
        if task.rounds:
            for name in task.goal.names:
                past = seen[[in_round(name, r) for r in range(1, now)]]
                totals[total_name(name)] = past.to_numpy(dtype=float).sum(axis=1)
            seen, done = round_view(task, now, seen), round_view(task, now, done)
        table = seen[list(task.seen(stage))].copy()
        for part in map(task.at, range(1, stage)):
            actions = with_baselines(part, seen, done[list(part.actions)])
            for name in part.actions:
                table[set_name(name)] = actions[name].notna()
                table[name] = table.get(name, actions[name])
        return cls(task, number, table.assign(**totals))

    def __len__(self) -> int:
        return len(self.table)

    @property
    def round(self) -> int:
        return position(self.task, self.number)[0]

    @property
    def stage(self) -> int:
        """Its number within the round."""
        return position(self.task, self.number)[1]

    @property
    def contexts(self) -> pd.DataFrame:
        return self.table[shown(self.task, self.stage)]

    def take(self, rows: Array) -> "States":
        return replace(self, table=self.table.iloc[rows].reset_index(drop=True))

    def distinct(self) -> tuple[Array, Array]:
        """The first row of each distinct state, and each row's place among those."""
        return distinct_rows(self.table)

    def batches(self) -> Iterator[tuple[Array, tuple[str, ...]]]:
        """Batches of rows in which the same earlier actions were set, with those actions."""
        done = self.task.done(self.stage)
        flags = self.table[list(map(set_name, done))].to_numpy(dtype=bool)
        patterns, group = np.unique(flags, axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            rows = np.flatnonzero(group.ravel() == index)
            were_set = tuple(name for name, is_set in zip(done, pattern, strict=True) if is_set)
            yield from ((rows[part], were_set) for part in blocks(len(rows), 1, _EPISODES_AT_ONCE))


def relevant(dynamics: Dynamics, stage: int) -> tuple[str, ...]:
    """What is shown at a stage of a round and may bear on what follows: the state.

    A variable bears on it as a parent of what may be unknown, as a reading of such a parent or
    another parent of that reading, or where the task or the next round names it.
    """
    task, steps = dynamics.task, dynamics.steps()
    seen, ahead = set(task.seen(stage)), task.stages[stage - 1 :]
    named = {*task.objective.names, *(n for rule in task.formulas for n in rule.parents)}
    named |= {
        source
        for lag, source in task.lags.items()
        if lag in named or any(lag in step.parents for step in steps.values())
    }
    unknown = set(dynamics.route([*named, *task.seen(len(task.stages))], seen))
    evidence = seen - set(task.context)
    unknown |= set(dynamics.route((p for name in evidence for p in steps[name].parents), seen))
    readings = {name for name in evidence if unknown.intersection(steps[name].parents)}
    parents = {parent for name in unknown | readings for parent in steps[name].parents}
    wanted = named | parents | readings | {name for s in ahead for name in s.actions}
    return tuple(n for n in dynamics.history.order if n in wanted and n in shown(task, stage))


def features(dynamics: Dynamics, names: tuple[str, ...], values: Values) -> list[Array]:
    """The state as numbers, from standardised values. What is unknown is 0."""
    task, columns = dynamics.task, list[Array]()
    for name in names:
        value = values.get(name, np.full((1, 1, 1), np.nan))
        if levels := dynamics.history.levels(name):
            columns += [value == level for level in range(levels)]
        else:
            columns.append(np.nan_to_num(value) if name in task.actions else value)
        if name in task.actions:
            columns.append(values[set_name(name)])
    return columns + [values[name] for name in total_names(task)]
