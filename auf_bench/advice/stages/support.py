"""The rules of support at one stage, where the earlier actions are part of the context."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

import pandas as pd

from auf_bench.advice.history.imputation import Completer
from auf_bench.advice.lazy import lazy_fit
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
    context, and counts as the middle value of past cases that agree on the rest."""

    def filled(self, contexts: pd.DataFrame) -> pd.DataFrame:
        own = contexts.reindex(columns=list(self.task.context))
        blank = [name for name in own.columns if own[name].isna().any()]
        if not blank:
            return own
        own = own.astype({n: object for n in blank if self.data.frame[n].dtype.kind != "f"})
        completions = self._completer.completions(own.reset_index(drop=True))
        return completions[len(completions) // 2].set_axis(own.index)

    @lazy_fit
    def _completer(self) -> Completer:
        return Completer.fit(self.task, self.data.frame)

    def narrowing(self, option: Option, contexts: pd.DataFrame) -> Narrowing:
        return super().narrowing(option, self.filled(contexts))

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        return super().may_stay(self.filled(contexts))

    def reasons(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return super().reasons(self.filled(contexts), actions)

    def unmatched(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return super().unmatched(self.filled(contexts), actions)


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
