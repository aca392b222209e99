"""The best single action for everybody: what a plan has to beat to be worth its tailoring."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from auf_bench.advice.evaluation.comparison import case_costs
from auf_bench.advice.evaluation.log import Log, adjustment
from auf_bench.advice.evaluation.regression import CrossFit, Regressors
from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array
from auf_bench.problem.actions import Interval
from auf_bench.problem.choices import by_altered_set, left_alone, observed, with_baselines
from auf_bench.problem.constraints.faults import is_plan, offers_staying
from auf_bench.problem.constraints.grids import DOWN, on_steps
from auf_bench.problem.decisions import OK
from auf_bench.problem.goal import Level
from auf_bench.problem.objective import Measure
from auf_bench.problem.task import Task

_CANDIDATES = 100  # in all, where actions are continuous
_PREDICTIONS, _CASES = 30_000, (30, 300)  # by which a fold's candidates are ranked
_MOST_UNSUPPORTED = 0.05


class Single(NamedTuple):
    """Values of some actions, and the share of rows that a budget can give them to."""

    values: Mapping[str, Level]
    share: float = 1.0


class SingleChoice:
    """Ranks candidates for each of the log's `folds` by regressions that did not see that fold."""

    def __init__(self, log: Log, folds: Array) -> None:
        self.log, self.task, self.folds = log, log.task, folds
        self.candidates = list(self._candidates())
        self._fits: dict[tuple[tuple[str, ...], Measure], CrossFit] = {}

    def best(self, fold: int, support: Support, allowance: float | None) -> Single:
        """The candidate of highest merit that most cases have the `support` for, if any has.

        `allowance` is the budget per row.
        """
        task, count = self.task, len(self.candidates)
        rows = np.flatnonzero(self.folds == fold)[: np.clip(_PREDICTIONS // count, *_CASES)]
        cases = self.log.data.frame.iloc[rows].reset_index(drop=True)
        tiled = np.tile(rows, count)
        wanted = pd.DataFrame(self.candidates).loc[np.repeat(np.arange(count), len(rows))]
        actions = _feasible(task, self.log.data.frame.iloc[tiled], wanted)
        means = self._means(tiled, actions).reshape(3, count, -1).mean(axis=2)
        alone = self._means(rows, left_alone(task, len(rows))).mean(axis=1, keepdims=True)
        shares = np.ones(count)
        if allowance is not None:
            spare, extra = max(allowance - alone[2, 0], 0), means[2] - alone[2]
            shares = np.divide(spare, extra, out=shares, where=extra > spare)
            shares *= (shares == 1) | offers_staying(task, cases).all()
        acts = actions.notna().any(axis=1).to_numpy().reshape(count, -1).any(axis=1) & (shares > 0)
        merits = task.objective.merit(*(alone + shares * (means - alone)))
        order = [i for i in np.argsort(-merits, kind="stable") if acts[i]]
        ranked = [Single(self.candidates[i], float(shares[i])) for i in order] or [Single({})]
        return next((one for one in ranked if self._is_supported(one, cases, support)), ranked[0])

    def _is_supported(self, single: Single, cases: pd.DataFrame, support: Support) -> bool:
        contexts = cases[list(self.task.context)]
        actions = for_everybody(self.task, cases, Single(single.values))
        lacking = np.mean(support.reasons(contexts, actions) != OK)
        return bool(lacking + support.unmatched(contexts, actions).mean() <= _MOST_UNSUPPORTED)

    def _candidates(self) -> Iterator[dict[str, Level]]:
        """Each option, with the allowed values nearest to those of logged rows."""
        options, frame = self.task.options, self.log.data.frame
        allowed = _allowed(self.task, frame, frame)
        for option in options:
            logged = allowed[list(option.free)].drop_duplicates()
            points = logged[: max(_CANDIDATES // len(options), 1)].to_numpy()
            for point in points if option.free else [()]:
                yield option.fixed | dict(zip(option.free, map(float, point), strict=True))

    def _means(self, rows: Array, actions: pd.DataFrame) -> Array:
        """(3, n): the chance, the quantity and the cost of these actions in some logged rows."""
        task, frame = self.task, self.log.data.frame.iloc[rows].reset_index(drop=True)
        found = np.zeros((3, len(rows)))
        found[2], actions = case_costs(task, frame, actions), with_baselines(task, frame, actions)
        for altered, chosen in by_altered_set(task, actions):
            planned = frame.assign(**{name: actions[name] for name in altered}).iloc[chosen]
            features = self._features(planned, altered)
            found[0, chosen] = self._fit(altered, "chance")(features, rows[chosen])
            found[1, chosen] = self._fit(altered, "expected")(features, rows[chosen])
        return found

    def _features(self, frame: pd.DataFrame, altered: tuple[str, ...]) -> Regressors:
        basis, names = self.log.basis, [*altered, *adjustment(self.task, altered)]
        return Regressors(basis.linear(frame, names), basis.curved(frame, names, altered))

    def _fit(self, altered: tuple[str, ...], measure: Measure) -> CrossFit:
        if (key := (altered, measure)) not in self._fits:
            frame = self.log.data.frame
            target = 1.0 * observed(self.task, frame, measure)
            self._fits[key] = CrossFit.fit(self._features(frame, altered), target, self.folds)
        return self._fits[key]


def for_everybody(task: Task, rows: pd.DataFrame, single: Single) -> pd.DataFrame:
    """The actions of some rows, which are in a random order: the first get what a budget covers."""
    actions = _feasible(task, rows, pd.DataFrame(dict(single.values), range(len(rows))))
    return actions[: int(single.share * len(rows))].reindex(actions.index)


def _feasible(task: Task, rows: pd.DataFrame, wanted: pd.DataFrame) -> pd.DataFrame:
    """The nearest allowed values, or blanks where a constraint breaks."""
    actions = _allowed(task, rows, wanted)
    contexts = rows[list(task.context)].reset_index(drop=True)
    return actions[is_plan(task, contexts, actions)].reindex(actions.index)


def _allowed(task: Task, rows: pd.DataFrame, wanted: pd.DataFrame) -> pd.DataFrame:
    """Moved into each row's bounds and onto its steps."""
    contexts = rows[list(task.context)].reset_index(drop=True)
    actions = wanted.reindex(columns=list(task.actions)).reset_index(drop=True)
    actions = actions.astype(left_alone(task, 0).dtypes)
    for name, action in task.actions.items():
        if isinstance(action, Interval):
            low, high = action.limits({n: contexts[n].to_numpy() for n in task.context}, len(rows))
            values = np.clip(actions[name].to_numpy(), low, high)
            actions[name] = on_steps(values, low, action.step, DOWN) if action.step else values
    return actions
