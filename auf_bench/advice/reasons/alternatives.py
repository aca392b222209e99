"""What each row could have got instead: another option, or a little more or less of one action."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.reasons.judge import Judge
from auf_bench.arrays import Array
from auf_bench.numerics.scales import stretched, unstretched
from auf_bench.problem.actions import LEAVE_ALONE, Interval, Option
from auf_bench.problem.choices import action_table, with_baselines, without_baselines
from auf_bench.problem.constraints.grids import DOWN, UP

# Of the history's range: well above the error of the search, and still nearby.
_NUDGE = 0.04


@dataclass(frozen=True)
class Alternatives:
    """An entry for each: its row, its actions, and the action that it moves to some `side`."""

    rows: Array
    actions: pd.DataFrame
    moved: Array  # "" for another option
    side: Array


def seen_options(judge: Judge) -> list[Option]:
    """Those of which the model can say anything: their categories are in the history."""
    task = judge.task
    levels = {n: set(judge.past[n].unique()) for n in task.actions if n in task.categorical}
    return [o for o in task.options if all(v in levels.get(n, [v]) for n, v in o.fixed.items())]


def under_options(
    judge: Judge, contexts: pd.DataFrame, planned: pd.DataFrame, options: list[Option]
) -> pd.DataFrame:
    """All rows under each option in turn. Continuous actions stay as planned, or else take their
    median in the history."""
    task, n = judge.task, len(contexts)
    points = [np.zeros((len(options), len(option.free))) for option in options]
    table = action_table(task, options, points, np.arange(len(options)))
    table = table.iloc[np.repeat(np.arange(len(options)), n)].reset_index(drop=True)
    for name in {name for option in options for name in option.free}:
        usual = judge.allowed(name, contexts, np.full(n, judge.past[name].median()))
        own = np.where(planned[name].isna(), usual, planned[name])
        table[name] += np.tile(own, len(options))
    return table


def alternatives(
    judge: Judge, contexts: pd.DataFrame, planned: pd.DataFrame, options: list[Option]
) -> Alternatives:
    """For `planned` actions with their baselines written out. Theirs are left blank."""
    task, n = judge.task, len(contexts)
    chosen = without_baselines(task, contexts, planned)
    tables = [under_options(judge, contexts, chosen, [LEAVE_ALONE, *options])]
    moves = [("", 0)] * (len(options) + 1)
    for name in (name for name, action in task.actions.items() if isinstance(action, Interval)):
        for side in (DOWN, UP):
            tables.append(planned.assign(**{name: _nudged(judge, name, contexts, planned, side)}))
            moves.append((name, side))
    rows = np.tile(np.arange(n), len(moves))
    asked, own = (table.iloc[rows].reset_index(drop=True) for table in (contexts, planned))
    filled = with_baselines(task, asked, pd.concat(tables, ignore_index=True))
    actions = without_baselines(task, asked, filled)
    is_set = actions.notna().to_numpy()
    sets = [
        (is_set == np.isin(list(task.actions), s)).all(axis=1) for s in [(), *task.allowed_sets]
    ]
    kept = np.any(sets, axis=0) & ~((filled == own) | (filled.isna() & own.isna())).all(axis=1)
    moved, sides = (np.repeat(part, n)[kept] for part in zip(*moves, strict=True))
    return Alternatives(rows[kept], actions[kept].reset_index(drop=True), moved, sides)


def _nudged(
    judge: Judge, name: str, contexts: pd.DataFrame, planned: pd.DataFrame, side: int
) -> Array:
    """Moved by at least one step. It passes a bound only from that bound."""
    width, values = judge.advisor.planners[0].support.tried[name].width, planned[name].to_numpy()
    span = np.ptp(stretched(np.array(judge.advisor.screen.ranges[name]), width))
    moved = unstretched(stretched(values, width) + side * _NUDGE * span, width)
    moved = judge.rounded(name, contexts, moved, side)
    inside = judge.allowed(name, contexts, moved)
    return np.where((inside - values) * side > 1e-3 * abs(moved - values), inside, moved)
