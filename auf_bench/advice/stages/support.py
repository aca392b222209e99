"""The rules of support at one stage, where the earlier actions are part of the context."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.advice.basis import SAMPLE_ROWS, Featuriser, ridge
from auf_bench.advice.screen import Screen
from auf_bench.advice.stages.columns import StageColumns
from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array
from auf_bench.problem.actions import Option
from auf_bench.problem.feasible import Narrowing
from auf_bench.problem.task import Task


def given_the_past(task: Task, stage: int) -> Task:
    """One stage of one round as a task of its own, which knows all that was seen and done."""
    part = task.at(stage)
    known = tuple(dict.fromkeys([*task.seen(stage), *task.done(stage)]))
    return replace(part, stage=replace(part.stage, see=known))


class StageSupport(Support):
    """Its task is `given_the_past`. An action that was left alone and not seen is blank in a
    context, and counts as what a linear regression on the rest expects.

    That is smooth in the rest, so that a value function can follow what the support allows.
    """

    def filled(self, contexts: pd.DataFrame) -> pd.DataFrame:
        own, past = contexts.reindex(columns=list(self.task.context)), self.data.frame[:SAMPLE_ROWS]
        if not own.isna().any(axis=None):
            return own
        columns = {n: np.array(own[n], float if past[n].dtype == float else object) for n in own}
        patterns, which = np.unique(own.isna(), axis=0, return_inverse=True)
        for index, pattern in enumerate(patterns):
            rows, known = np.flatnonzero(which.ravel() == index), own.columns[~pattern]
            features, asked = (self._basis.linear(t, known) for t in (past, own.iloc[rows]))
            for name in own.columns[pattern]:
                columns[name][rows] = _expected(
                    features, past[name], asked, name in self._basis.widths
                )
        return pd.DataFrame(columns, own.index)

    @cached_property
    def _basis(self) -> Featuriser:
        return Featuriser.fit(self.task, self.data.frame[:SAMPLE_ROWS], self.task.context)

    def narrowing(self, option: Option, contexts: pd.DataFrame) -> Narrowing:
        return super().narrowing(option, self.filled(contexts))

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        return super().may_stay(self.filled(contexts))

    def reasons(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return super().reasons(self.filled(contexts), actions)

    def unmatched(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return super().unmatched(self.filled(contexts), actions)


def _expected(features: Array, past: "pd.Series", asked: Array, is_number: bool) -> Array:
    """The mean of a number, or the likeliest level, at the features `asked`."""
    targets = past.to_frame() if is_number else pd.get_dummies(past, dtype=float)
    slopes, intercepts = ridge(features, targets.to_numpy())
    found = intercepts + np.einsum("nd,dt->nt", asked, slopes)
    if is_number:
        return np.asarray(found[:, 0].clip(past.min(), past.max()))
    return np.asarray(targets.columns[found.argmax(axis=1)])


class StageScreen(Screen):
    def __init__(
        self, columns: StageColumns, rows: pd.DataFrame, times: Collection[str], fills_blanks: bool
    ) -> None:
        task, stage = columns.task, columns.stage
        super().__init__(given_the_past(task, stage), rows, times, fills_blanks)
        self.columns = columns
        # An earlier stage's baseline is worked out again, and a later stage's bounds will be.
        self._needed |= {name for rule in task.formulas for name in rule.parents}
        self._needed &= set(task.seen(stage))

    def _unknown(
        self, contexts: pd.DataFrame, unseen: Mapping[str, Array]
    ) -> Iterator[tuple[Array, str]]:
        yield from super()._unknown(contexts, unseen)
        yield from self.columns.faults(contexts, unseen)
