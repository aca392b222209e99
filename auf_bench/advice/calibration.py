"""Cross-validated chances for the actions that were really taken, against what then happened.

A past action was chosen with its confounders in view, so the chance of success *given* it is not
the chance under setting it. The two agree once its causes are known too. Each fold is therefore
fitted to a task whose context also holds everything that comes before the actions.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.screen import OK, Screen
from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.methods.base import Estimator
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone
from auf_bench.problem.graph import descendants
from auf_bench.problem.task import Stage, Task
from auf_bench.progress import Progress
from auf_bench.tables.dataset import Dataset

FOLDS = 3
MOST_ROWS = 3000
_FEWEST_ROWS, _ROWS_PER_GROUP, _MOST_GROUPS = 10, 40, 10


@dataclass(frozen=True)
class Calibration:
    """Held-out rows: the chance given to each, and whether it met the goal."""

    task: Task
    predicted: Array
    met: Array

    @property
    def groups(self) -> pd.DataFrame:
        """Equal groups by chance: its mean, and the success rate with a 90% interval."""
        count = int(np.clip(len(self.met) // _ROWS_PER_GROUP, 2, _MOST_GROUPS))
        found = []
        for rows in np.array_split(np.argsort(self.predicted, kind="stable"), count):
            interval = binomtest(int(self.met[rows].sum()), len(rows)).proportion_ci(0.9, "wilson")
            found.append((self.predicted[rows].mean(), self.met[rows].mean(), *interval, len(rows)))
        return pd.DataFrame(found, columns=["predicted", "observed", "low", "high", "rows"])

    @property
    def gap(self) -> float:
        """The mean distance between a group's chance and its success rate."""
        groups = self.groups
        return float((groups["predicted"] - groups["observed"]).abs().mean())

    @property
    def gap_by_luck(self) -> float:
        """The gap that exactly right chances would show: E|N(0, s²)| = s √(2/π) in each group."""
        parts = np.array_split(np.sort(self.predicted), len(self.groups))
        return float(np.mean([np.sqrt((p * (1 - p)).sum() * 2 / np.pi) / len(p) for p in parts]))

    @property
    def skill(self) -> float:
        """1 - Brier score / that of giving every row the overall rate. NaN if all rows agree."""
        variance = self.met.var()
        return float(
            1 - np.mean((self.predicted - self.met) ** 2) / variance if variance else np.nan
        )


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
    return replace(task, stage=Stage(tuple(context), (altered,))) if altered else None


def cross_validate(advisor: Advisor, task: Task, progress: Progress) -> Calibration:
    """Calibration under `task`, on at most MOST_ROWS rows of the history."""
    rng, rows = rng_for("calibration", advisor.recipe.seed), advisor.history.frame
    rows = rows.iloc[rng.choice(len(rows), min(len(rows), MOST_ROWS), replace=False)]
    rows = rows.reset_index(drop=True)
    groups = rows.groupby(list(rows.columns), sort=False).ngroup().to_numpy()
    # Copies of a row share a fold, unless every column is so coarse that rows agree by chance.
    is_coarse = rows.nunique().max() <= groups.max() / 2 + 1
    folds = (np.arange(len(rows)) if is_coarse else groups) % FOLDS
    predicted = np.full(len(rows), np.nan)
    for fold in range(FOLDS):
        progress("Cross-validating", fold, FOLDS)
        train = Dataset.of(task, rows).take(np.flatnonzero(folds != fold))
        policy = advisor.recipe.fit(task, train, "fold", fold)
        assert isinstance(policy, Estimator)
        held = rows[(folds == fold) & _is_covered(task, train.frame, rows)]
        actions = left_alone(task, len(held))
        for name in task.allowed_sets[0]:
            actions[name] = held[name].to_numpy()
        if len(held):
            contexts = held[list(task.context)].reset_index(drop=True)
            predicted[held.index] = policy.estimate(contexts, actions)
    known = np.isfinite(predicted)
    if known.sum() < _FEWEST_ROWS:
        raise InputError("too few held-out rows were like the rest of the history.")
    met = task.goal.holds({name: rows[name].to_numpy() for name in task.outcomes})
    return Calibration(task, predicted[known], met[known])


def _is_covered(task: Task, train: pd.DataFrame, rows: pd.DataFrame) -> Array:
    """The rows that a plan from `train` would serve, with categorical actions that it has seen."""
    covered = Screen(task, train).reasons(rows, {}) == OK
    for name in task.categorical.intersection(task.actions):
        covered &= rows[name].isin(train[name].unique()).to_numpy()
    return np.asarray(covered)
