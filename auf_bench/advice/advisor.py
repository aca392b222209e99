"""A method fitted to a user's history, which turns new rows into a plan."""

import math
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.checks import check_history
from auf_bench.advice.plan import PROBABILITIES, SCORE, SUPPORT, Plan
from auf_bench.advice.screen import OK, Screen
from auf_bench.advice.threads import one_thread
from auf_bench.errors import InputError
from auf_bench.methods.base import Method, Policy
from auf_bench.methods.registry import BUILT_IN
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Interval
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.tables.cells import Reading, fold
from auf_bench.tables.dataset import Dataset
from auf_bench.tables.new_rows import NewRows, typed_like
from auf_bench.tables.reader import Rows
from auf_bench.tables.sources import from_frame

_BATCH_ROWS = 500
_PROBABILITY_DECIMALS = 4


@dataclass(frozen=True)
class Recipe:
    """A method with the name and seed that it was asked for by."""

    name: str
    method: Method
    seed: int

    def fit(self, task: Task, data: Dataset, *purpose: str | int) -> Policy:
        return self.method.fit(task, data.complete(), rng_for("advice", self.seed, *purpose))


@dataclass(frozen=True, repr=False)
class Advisor:
    """What `auf_bench.fit` returns. `notes` says what was left out of the history, or is odd."""

    task: Task
    history: Rows
    reading: Reading
    recipe: Recipe
    policy: Policy
    screen: Screen
    notes: tuple[str, ...]

    @classmethod
    @one_thread()
    def fit(cls, task: Task, history: Rows, recipe: Recipe, reading: Reading) -> "Advisor":
        for name in task.actions:
            if fold(name) in (*PROBABILITIES, SCORE, SUPPORT):
                raise InputError(f"the plan has its own column {name!r}. Rename that action.")
        try:
            notes = (*history.notes, *check_history(task, history.frame))
        except InputError as error:
            raise InputError(" ".join([f"{history.source}: {error}", *history.notes])) from None
        policy = recipe.fit(task, Dataset.of(task, history.frame))
        return cls(task, history, reading, recipe, policy, Screen(task, history.frame), notes)

    def __repr__(self) -> str:
        return f"<Advisor: {self.recipe.name} fitted to {len(self.history.frame):,} rows>"

    def recommend(self, new_rows: pd.DataFrame, progress: Progress = silent) -> pd.DataFrame:
        """`new_rows`, with its index, followed by the actions, their chances and `support`."""
        table = from_frame(new_rows, "new_rows")
        plan = self.plan(typed_like(self.history, table, self.task.context, self.reading), progress)
        for text in plan.warnings:
            warnings.warn(text, stacklevel=2)
        return plan.beside(new_rows)

    @one_thread()
    def plan(self, new: NewRows, progress: Progress = silent) -> Plan:
        """Decide each distinct context that the history can speak for, a batch at a time."""
        reasons = self.screen.reasons(new.frame, new.unseen)
        served = reasons == OK
        contexts = new.frame[served]
        groups = np.zeros(len(contexts), dtype=int)
        if self.task.context:
            groups = contexts.groupby(list(self.task.context), sort=False).ngroup().to_numpy()
        distinct = contexts.iloc[np.unique(groups, return_index=True)[1]]
        parts, notes = [], list[str]()
        for start in range(0, len(distinct), _BATCH_ROWS):
            progress("Choosing actions", start, len(distinct))
            batch = distinct.iloc[start : start + _BATCH_ROWS].reset_index(drop=True)
            decisions = self._decide(batch)
            parts.append(self._as_table(decisions, batch))
            notes += decisions.warnings
        if not parts:
            parts.append(self._as_table(Decisions(left_alone(self.task, 0)), distinct))
        table = pd.concat(parts, ignore_index=True).iloc[groups]
        table = table.set_axis(contexts.index).reindex(new.frame.index)
        table[SUPPORT] = np.where(served, table[SUPPORT], reasons)
        names = list(self.task.actions)
        return Plan(
            new.frame, table[names], table.drop(columns=names), served, tuple(dict.fromkeys(notes))
        )

    def _decide(self, contexts: pd.DataFrame) -> Decisions:
        decisions = self.policy.decide(contexts.copy())
        try:
            return checked(decisions, self.task, contexts, self.recipe.name in BUILT_IN)
        except InputError as error:
            raise InputError(
                f"the method {self.recipe.name} gave no usable plan: {error}"
            ) from None

    def _as_table(self, decisions: Decisions, contexts: pd.DataFrame) -> pd.DataFrame:
        table = self._rounded(decisions.actions, contexts)
        estimates = (decisions.estimate, decisions.low, decisions.high, decisions.no_action)
        for name, values in zip(PROBABILITIES, estimates, strict=True):
            is_given = values is not None and decisions.is_probability
            table[name] = np.asarray(values).round(_PROBABILITY_DECIMALS) if is_given else np.nan
        if not decisions.is_probability:
            table[SCORE] = decisions.estimate
        notes = np.array(decisions.notes or [OK] * len(table), dtype=object)
        table[SUPPORT] = np.where(notes == OK, self.screen.doubts(decisions.actions), notes)
        return table

    def _rounded(self, actions: pd.DataFrame, contexts: pd.DataFrame) -> pd.DataFrame:
        """Each action to a millionth of its range in the history, and still inside its bounds."""
        table = actions.copy()
        for name, action in self.task.actions.items():
            if isinstance(action, Interval):
                least, most = self.screen.ranges[name]
                values = table[name].to_numpy(dtype=float)
                low, high = self.task.box([name], contexts)
                rounded = values.round(6 - math.floor(math.log10(most - least)))
                table[name] = rounded.clip(low[:, 0], high[:, 0]) + 0.0
            elif isinstance(action.values[0], str):
                table[name] = table[name].astype("str")
        return table
