"""Whether 12% means 12 or 0.12 to a task, judged by the numbers in its bounds and goal."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.errors import InputError, listed
from auf_bench.problem.actions import Action, Discrete
from auf_bench.problem.goal import Constraint
from auf_bench.problem.task import Task

# The two readings are 100 times apart. One has to fit the task 10 times better than the other.
_CLEAR = np.log(10)
_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class _Claim:
    """An action's range or a side of the goal, which says how large some columns should be."""

    names: frozenset[str]
    subject: tuple[str, Action] | Constraint

    def misfit(self, values: Values) -> float:
        """The log of the factor between the stated size and the sizes in the data."""
        if isinstance(self.subject, Constraint):
            stated = abs(self.subject.bound)
            sizes = np.abs(self.subject.bound - self.subject.margin(values))
            quantiles = [0.1, 0.9]
        else:
            name, action = self.subject
            sizes, quantiles = np.abs(values[name]), [0.5, 1.0]
            ends = (
                action.values if isinstance(action, Discrete) else action.limits(values, len(sizes))
            )
            stated = float(np.nanmax(np.abs(ends)))
        if stated == 0 or not sizes.any():
            return 0.0
        low, high = np.quantile(sizes[sizes > 0], quantiles)
        return float(max(np.log(low / stated), np.log(stated / high), 0))


def fraction_columns(
    task: Task, values: Mapping[str, Array], percent: Collection[str], source: str
) -> set[str]:
    """Which of the `percent` columns, given in points, the task speaks of as fractions."""
    step = 1 + len(next(iter(values.values()))) // _SAMPLE_ROWS
    points = {name: column[::step] for name, column in values.items()}
    claims = [claim for claim in _claims(task) if claim.names <= points.keys()]
    fractions: set[str] = set()
    for group in _linked(percent, claims):
        scaled = points | {name: points[name] / 100 for name in group}
        lead = sum(c.misfit(points) - c.misfit(scaled) for c in claims if c.names & group)
        if lead >= _CLEAR:
            fractions |= group
        elif 1e-6 < abs(lead) < _CLEAR:
            raise InputError(
                f"{source}: {listed(sorted(group))} is written with percent signs, and the task's "
                "numbers for it could be either percent or fractions. Add --percent points if 12% "
                "is 12 in the task, or --percent fraction if it is 0.12."
            )
    return fractions


def _claims(task: Task) -> Iterator[_Claim]:
    for name, action in task.actions.items():
        if name not in task.categorical:
            parents = () if isinstance(action, Discrete) else action.parents
            yield _Claim(frozenset([name, *parents]), (name, action))
    for side in task.goal.constraints:
        yield _Claim(frozenset(term.name for term in side.weights), side)


def _linked(names: Collection[str], claims: list[_Claim]) -> list[set[str]]:
    """The names in groups that share a claim, and so a reading."""
    groups = [{name} for name in names]
    for claim in claims:
        if joined := [group for group in groups if group & claim.names]:
            groups = [group for group in groups if group not in joined] + [set().union(*joined)]
    return groups
