"""What a short rule may tell a person to do: a few round versions of the plan's own actions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.reasons.judge import Judge
from auf_bench.advice.reasons.words import level
from auf_bench.arrays import Array
from auf_bench.problem.actions import Interval
from auf_bench.problem.choices import left_alone, without_baselines
from auf_bench.problem.constraints.faults import is_plan
from auf_bench.problem.goal import Level

_MOST = 16
_OTHER_LEVEL = 10.0  # how far apart two categories are, where a number's past range is 1


@dataclass(frozen=True)
class Instruction:
    """Some actions' values. Those of the `relative` ones are added to their baselines."""

    values: tuple[tuple[str, Level], ...] = ()
    relative: frozenset[str] = frozenset()

    def actions(self, judge: Judge, contexts: pd.DataFrame) -> pd.DataFrame:
        """Each continuous action takes the nearest value that its bounds and steps allow."""
        task, n = judge.task, len(contexts)
        table, baselines = left_alone(task, n), task.baseline(contexts)
        for name, value in self.values:
            table[name] = value
            if isinstance(task.actions[name], Interval):
                wanted = table[name].to_numpy() + (baselines[name] if name in self.relative else 0)
                table[name] = judge.allowed(name, contexts, wanted)
        return table

    def in_words(self, judge: Judge) -> str:
        said = []
        for name, value in self.values:
            text = level(value, 10)
            if name in self.relative:
                text = f"{judge.task.baselines[name].text} + {text}".replace("+ -", "- ")
            said.append(f"{name} = {text.removesuffix(' + 0')}")
        return ", ".join(said) or "do nothing"


def instructions(judge: Judge, contexts: pd.DataFrame, planned: pd.DataFrame) -> list[Instruction]:
    """Doing nothing; typical rows of the plan; and the same as changes, if baselines vary."""
    task, found = judge.task, [Instruction()]
    planned, baselines = without_baselines(task, contexts, planned), task.baseline(contexts)
    dials = [name for name, action in task.actions.items() if isinstance(action, Interval)]
    varying = frozenset(n for n in dials if n in baselines and task.baselines[n].parents)
    for relative in dict.fromkeys([frozenset[str](), varying]):
        table = planned.assign(**{name: planned[name] - baselines[name] for name in relative})
        for row in _medoids(_distances(judge, table)):
            given = {str(name): value for name, value in table.iloc[row].dropna().items()}
            for places in (1, 2, 3, 9):  # the roundest that is still on offer in that row
                values = given | {
                    n: _round(judge, n, given[n], places) for n in dials if n in given
                }
                own = Instruction(tuple(values.items()), relative.intersection(given))
                context = contexts.iloc[[row]]
                actions = own.actions(judge, context)
                if (is_plan(task, context, actions) & judge.is_supported(context, actions))[0]:
                    break
            found.append(own)
    return list(dict.fromkeys(found))


def _round(judge: Judge, name: str, value: float, places: int) -> float:
    """To some places after the first digit of its past range, unless it has steps."""
    action, span = judge.task.actions[name], np.ptp(judge.advisor.screen.ranges[name]) or 1.0
    if judge.advisor.planners[0].support.tried[name].width:
        span = abs(value) or span
    is_exact = isinstance(action, Interval) and (
        action.step or value in (action.low.tree, action.high.tree)
    )
    return round(value, (9 if is_exact else places) - int(np.floor(np.log10(span)))) + 0.0


def _distances(judge: Judge, table: pd.DataFrame) -> Array:
    total = np.zeros((len(table), len(table)))
    for name, column in table.items():
        codes = pd.factorize(column)[0]
        apart = _OTHER_LEVEL * (codes[:, None] != codes)
        if str(name) in judge.advisor.screen.ranges:
            values = column.to_numpy(float) / (np.ptp(judge.advisor.screen.ranges[str(name)]) or 1)
            apart = np.fmin(apart, abs(values[:, None] - values))
        total += apart
    return total


def _medoids(distances: Array) -> list[int]:
    """Greedily, the rows that leave all rows nearest to one of them."""
    found, nearest = list[int](), np.full(len(distances), np.inf)
    while len(found) < _MOST and nearest.any():
        found.append(int(np.minimum(distances, nearest).sum(axis=1).argmin()))
        nearest = np.minimum(nearest, distances[found[-1]])
    return found
