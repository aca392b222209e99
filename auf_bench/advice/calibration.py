"""Cross-validated chances for the actions that were really taken, against what then happened.

A past action was chosen with its confounders in view, so the chance of success *given* it is not
the chance under setting it. The two agree once its causes are known too. Each fold is therefore
fitted to a task whose context also holds everything that comes before the actions.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import binomtest, rankdata

from auf_bench.advice.basis import Featuriser
from auf_bench.advice.support.support import relevant_context
from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.methods.base import Estimator, HeldOut, Policy
from auf_bench.problem.choices import by_altered_set, left_alone, observed
from auf_bench.problem.decisions import Z90
from auf_bench.problem.graph import descendants
from auf_bench.problem.objective import Measure, unit_of
from auf_bench.problem.task import Stage, Task
from auf_bench.tables.dataset import FOLDS, Dataset

MOST_ROWS = 3000  # for a method that has to be fitted again for the check
_FEWEST_ROWS, _ROWS_PER_GROUP, _MOST_GROUPS = 10, 40, 10  # forty rows give a rate to within .13
# Chances are off when they miss by this much, beyond this many standard errors. Each row is tested
# twice, and with right chances fewer than one in a hundred then fails.
_TOLERATED_GAP, _CLEARLY = 0.05, 2.3
_NEIGHBOURS = (30, 200)  # a twentieth of the held-out rows, within these limits
_MOST_SEARCHED = 20_000
# A few rows may lack a quantity's rare large errors, so their variance borrows from all rows.
_PRIOR_ROWS = 30


@dataclass(frozen=True)
class Calibration:
    """Held-out rows: the chance given to each, and whether it met the goal; or, for the measure
    `expected`, the quantity that was predicted and the one that came about.

    Rows of one group have the `correlation` of their residuals.
    """

    task: Task
    data: Dataset
    predicted: Array
    correlation: float = 0.0
    measure: Measure = "chance"

    @cached_property
    def unit(self) -> float:
        return 1.0 if self.measure == "chance" else unit_of(self.met)

    @cached_property
    def met(self) -> Array:
        return observed(self.task, self.data.frame, self.measure)

    @property
    def groups(self) -> pd.DataFrame:
        """Equal groups by estimate: its mean, and the observed one with a 90% interval."""
        found = []
        for rows in self._bins:
            predicted, mean, size = (value.item() for value in self._rates(rows[None]))
            if self.measure == "chance":
                n = max(round(size), 1)
                low, high = binomtest(round(mean * n), n).proportion_ci(0.9, "wilson")
            else:
                low, high = mean + np.array([-Z90, Z90]) * self._error(rows[None], size)
            found.append((predicted, mean, min(low, mean), max(high, mean)))
        return pd.DataFrame(found, columns=["predicted", "observed", "low", "high"])

    @property
    def gap(self) -> float:
        """The mean distance between a group's chance and its success rate."""
        return float(np.mean([np.abs(np.subtract(*self._rates(r[None])[:2])) for r in self._bins]))

    @property
    def gap_by_luck(self) -> float:
        """The gap that exactly right chances would show: E|N(0, s²)| = s √(2/π) in each group."""
        errors = [self._error(rows[None], self._rates(rows[None])[2]) for rows in self._bins]
        return float(np.mean(errors) * np.sqrt(2 / np.pi))

    @cached_property
    def is_off(self) -> bool:
        """Whether the chances fail as a whole. The gap's own deviation is √((π/2 - 1) / groups)
        times its mean."""
        deviation = self.gap_by_luck * np.sqrt((np.pi / 2 - 1) / len(self._bins))
        return bool(
            self.gap > self.gap_by_luck + max(_TOLERATED_GAP * self.unit, _CLEARLY * deviation)
        )

    def fails(self, contexts: pd.DataFrame, actions: pd.DataFrame, chances: Array) -> Array:
        """Whether held-out rows like each of these went clearly otherwise than predicted: those
        with like actions in a like context, or those with like actions and a like chance."""
        fails, basis = np.full(len(contexts), self.is_off), self._basis
        count = min(int(np.clip(len(self.data) // 20, *_NEIGHBOURS)), len(self.data))
        for altered, rows in by_altered_set(self.task, actions):
            views = self._views(
                contexts.iloc[rows], basis.linear(actions.iloc[rows], altered), chances[rows]
            )
            for tree, points in zip(self._trees(altered), views, strict=True):
                near = tree.query(np.nan_to_num(points), range(1, count + 1), eps=0.5)[1]
                predicted, mean, size = self._rates(near)
                tolerated = _TOLERATED_GAP * self.unit + _CLEARLY * self._error(near, size)
                fails[rows] |= np.abs(predicted - mean) > tolerated
        return fails

    @cached_property
    def _basis(self) -> Featuriser:
        return Featuriser.fit(
            self.task, self.data.frame, [*relevant_context(self.task), *self.task.actions]
        )

    def _views(self, contexts: pd.DataFrame, actions: Array, chances: Array) -> list[Array]:
        names = [name for name in self._basis.columns if name in self.task.context]
        context = self._basis.linear(contexts, names) / np.sqrt(max(len(names), 1))
        return [
            np.column_stack([actions, context, chances / self.unit]),
            np.column_stack([actions, 8 * chances / self.unit]),
        ]

    def _trees(self, altered: tuple[str, ...]) -> list[KDTree]:
        if altered not in self._searched:
            rows = self.data.frame[:_MOST_SEARCHED]
            views = self._views(
                rows, self._basis.linear(rows, altered), self.predicted[: len(rows)]
            )
            self._searched[altered] = list(map(KDTree, views))
        return self._searched[altered]

    @cached_property
    def _searched(self) -> dict[tuple[str, ...], list[KDTree]]:
        return {}

    @cached_property
    def _bins(self) -> list[Array]:
        count = int(np.clip(len(self.met) // _ROWS_PER_GROUP, 2, _MOST_GROUPS))
        return np.array_split(np.argsort(self.predicted, kind="stable"), count)

    def _rates(self, rows: Array) -> tuple[Array, Array, Array]:
        """For each set of rows (sets, m): the mean chance, the success rate, and the number of
        independent rows that it is worth: Kish's number over 1 + (mean group size - 1) ρ."""
        weights = self.data.weights[rows]
        size = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1)
        if self.data.groups is not None:
            groups = self.data.groups[rows]
            sizes = rankdata(groups, "max", axis=1) - rankdata(groups, "min", axis=1)
            size = size / (1 + sizes.mean(axis=1) * self.correlation)
        predicted, mean = (np.average(v[rows], 1, weights) for v in (self.predicted, self.met))
        return predicted, mean, size

    def _error(self, rows: Array, size: Array) -> Array:
        chances = self.predicted[rows]
        if self.measure == "expected":
            own, m = (self.met[rows] - chances).var(axis=1), rows.shape[1]
            overall = (self.met - self.predicted).var()
            return np.asarray(np.sqrt((m * own + _PRIOR_ROWS * overall) / (m + _PRIOR_ROWS) / size))
        return np.asarray(np.sqrt((chances * (1 - chances)).mean(axis=1) / size))

    @property
    def skill(self) -> float:
        """1 - Brier score / that of giving every row the overall rate. NaN if all rows agree."""
        variance = self.met.var()
        return float(
            1 - np.mean((self.predicted - self.met) ** 2) / variance if variance else np.nan
        )


def worst(checks: Sequence[Calibration | str]) -> Calibration | str:
    """The check that went worst, or why there is none."""
    made = [check for check in checks if isinstance(check, Calibration)]
    return max(made, key=lambda c: (c.is_off, (c.gap - c.gap_by_luck) / c.unit), default=checks[0])


def observed_task(task: Task) -> Task | None:
    """The task under which past rows are as good as trials, or None if there is none.

    It alters the actions whose causes are all known. One that waits on an effect of another
    action is left to respond as it did in the history.
    """
    dag = task.dag(list(task.actions))
    affected = descendants(dag, task.actions)
    context, tested = list(task.context), list[str]()
    for name, parents in dag.items():
        if name in (*context, *task.outcomes) or not set(parents) <= {*context, *tested}:
            continue
        if name in task.actions:
            tested.append(name)
        elif name not in affected:
            context.append(name)
    altered = tuple(name for name in task.actions if name in tested)
    if not altered:
        return None
    stage, objective = Stage(tuple(context), (altered,)), replace(task.objective, costs={})
    return replace(task, stage=stage, objective=objective, baselines={}, constraints=())


def cross_validate(
    fit: Callable[[Task, Dataset, int], Policy], task: Task, data: Dataset
) -> HeldOut:
    """Chances under `task`, for at most MOST_ROWS rows. `fit` also takes the number of the fold."""
    data = data.take(np.arange(min(len(data), MOST_ROWS)))
    rows, predicted = data.frame, np.full(len(data), np.nan)
    for fold in range(FOLDS):
        train = data.take(np.flatnonzero(data.folds != fold))
        if train.has(task.outcomes).sum() < _FEWEST_ROWS:
            continue
        policy = fit(task, train, fold)
        assert isinstance(policy, Estimator)
        held = rows[
            (data.folds == fold) & data.decided(task) & _is_covered(task, train.frame, rows)
        ]
        actions = left_alone(task, len(held))
        for name in task.allowed_sets[0]:
            actions[name] = held[name].to_numpy()
        if len(held):
            contexts = held[list(task.context)].reset_index(drop=True)
            predicted[held.index] = policy.estimate(contexts, actions)
    known = np.flatnonzero(np.isfinite(predicted))
    if len(known) < _FEWEST_ROWS:
        raise InputError("too few held-out rows were like the rest of the history.")
    return HeldOut(known, predicted[known])


def _is_covered(task: Task, train: pd.DataFrame, rows: pd.DataFrame) -> Array:
    """The rows whose categories `train` has seen."""
    covered = np.full(len(rows), True)
    for name in (*task.context, *task.actions):
        if name in task.categorical or rows[name].dtype.kind != "f":
            covered &= rows[name].isin(train[name].unique()).to_numpy()
    return covered
