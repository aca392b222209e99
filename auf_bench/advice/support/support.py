"""The history's support: the actions that similar cases really got, as a limit on a search."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from auf_bench.advice.basis import Featuriser
from auf_bench.advice.lazy import lazy_fit
from auf_bench.advice.support.propensity import PastPractice
from auf_bench.advice.support.rules import Rules
from auf_bench.advice.support.similar import Got, SimilarCases
from auf_bench.advice.support.tried import Tried
from auf_bench.arrays import Array, Values
from auf_bench.problem.actions import Discrete, Interval, Option
from auf_bench.problem.choices import by_altered_set, with_baselines
from auf_bench.problem.constraints.faults import offers_staying
from auf_bench.problem.constraints.grids import Grid
from auf_bench.problem.decisions import OK
from auf_bench.problem.feasible import Narrowing, overhang
from auf_bench.problem.graph import ancestors
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

_MOST_ROWS = 200_000  # in which similar cases are looked for
_FEW_VALUES = 8  # a listed numeric action that has had more is a dial, like a continuous one
_STARTS = 24  # past actions that a search starts from, for each dial
_RARE = 0.01  # a propensity under which a level is taken as never given, as is usual in trimming


def relevant_context(task: Task) -> list[str]:
    """The context that reaches an outcome by some path other than through the altered actions."""
    found = [
        ancestors(task.dag(s), task.outcomes, cut=task.intervened(s)) for s in task.allowed_sets
    ]
    return [name for name in task.context if any(name in reached for reached in found)]


class Support:
    """Dials are the actions that vary by degrees. The others have levels."""

    def __init__(self, task: Task, data: Dataset) -> None:
        # A trial whose outcome nobody recorded shows nothing of its action.
        data = data.take(np.flatnonzero(data.has(task.actions) & data.decided(task)))
        self.task, rows = task, data.frame
        numeric = [name for name in task.actions if name not in task.categorical]
        self.dials = [
            name
            for name in numeric
            if isinstance(task.actions[name], Interval) or rows[name].nunique() > _FEW_VALUES
        ]
        self.levels = [name for name in task.actions if name not in self.dials]
        self.data, self.context = (
            data.take(np.arange(min(len(data), _MOST_ROWS))),
            relevant_context(task),
        )
        confounders = task.adjustment_set(list(task.actions))
        reached = ancestors(task.dag(), task.outcomes, cut=task.actions)
        self.confounders = [name for name in confounders if name in reached]
        self.basis = Featuriser.fit(
            task, self.data.frame, [*self.context, *self.confounders, *task.actions]
        )
        self.tried = {
            name: Tried.fit(
                rows[name].to_numpy(),
                overhang(task, name),
                bool(getattr(task.actions[name], "step", None)),
            )
            for name in self.dials
        }
        self.numbers = [name for name in self.context if name in self.basis.widths]
        past = {n: rows[n].where(data.has([n])).to_numpy() for n in (*numeric, *self.numbers)}
        self.rules = Rules.fit(past, numeric, self.numbers)
        self.similar = SimilarCases(
            self._practice(self.context),
            self.data.frame,
            {n: overhang(task, n) for n in task.actions},
        )

    def _practice(self, causes: list[str]) -> PastPractice:
        return PastPractice.fit(self.basis, self.data, causes, self.dials, self.levels)

    def narrowing(self, option: Option, contexts: pd.DataFrame) -> Narrowing:
        n = len(contexts)
        given = self.task.baseline(contexts) | {k: np.full(n, v) for k, v in option.fixed.items()}
        given = {name: values for name, values in given.items() if name not in option.free}
        check = _Check(self, contexts, given, option.free)
        (low, high), examples, grids = self.task.box(option.free, contexts), [], {}
        for j, name in enumerate(option.free):
            tried, past = self.tried[name], check.past(name)
            least, most = tried.widened(past.min(axis=1), past.max(axis=1))
            ends = np.maximum(low[:, j], least), np.minimum(high[:, j], most)
            low[:, j], high[:, j] = tried.within(*ends)
            step = 1.0 if tried.is_whole else None
            grids[name] = Grid(np.full(n, tried.decimals), step, tried=tried.nearest)
            examples.append(past)
        sums = check.rules.sums(option.free, self.task.constraints)
        starts = np.stack(examples, axis=-1) if examples else np.empty((n, 1, 0))
        return Narrowing(low, high, check.got.astype(bool), grids, sums, check.passes, starts)

    def may_stay(self, contexts: pd.DataFrame) -> Array:
        """Where the task offers it, and past practice kept to the bounds for most similar cases."""
        shares = [
            self._in_bounds[self._everyone(place)].mean() for place in self.similar.places(contexts)
        ]
        return np.asarray((np.array(shares) >= 0.5) & offers_staying(self.task, contexts))

    def reasons(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """For each row, OK or why the history does not support its actions."""
        reasons = np.full(len(contexts), OK, dtype=object)
        actions = with_baselines(self.task, contexts, actions)
        for altered, rows in by_altered_set(self.task, actions):
            given = {name: np.array(actions[name].iloc[rows].tolist()) for name in altered}
            check = _Check(self, contexts.iloc[rows], given, ())
            for holds, reason in reversed(check.tests(np.arange(len(rows)), {}) if altered else []):
                reasons[rows[~np.broadcast_to(holds, (len(rows), 1))[:, 0]]] = reason
        return reasons

    def unmatched(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The share of similar cases whose confounders never went with these actions."""
        shares, actions = np.zeros(len(contexts)), with_baselines(self.task, contexts, actions)
        if not self.confounders:
            return shares
        full = self._full_practice
        columns = {name: actions[name].to_numpy() for name in self.task.actions}
        ranges = {name: (r.min(), r.max()) for name, r in full.residuals.items()}
        sampled = len(next(iter((full.means | full.logits).values())).past)
        for i, place in enumerate(self.similar.places(contexts)):
            rows = self._everyone(place) % sampled
            never = np.full(len(rows), False)
            for name, mean in full.means.items():
                residuals = (
                    self.basis.scaled(name, columns[name][[i]].astype(float)) - mean.past[rows]
                )
                never |= (residuals < ranges[name][0]) | (residuals > ranges[name][1])
            for (name, level), logit in full.logits.items():
                if columns[name][i] == level:
                    chances = expit(logit.past[rows])
                    never |= chances < min(_RARE, chances.mean() / 10)
            shares[i] = never.mean()
        return shares

    def _everyone(self, place: tuple[int, ...]) -> Array:
        got = self.similar.got(place)
        return np.arange(len(self.data)) if got is None else got.rows

    @lazy_fit
    def _full_practice(self) -> PastPractice:
        return self._practice([*self.context, *self.confounders])

    @cached_property
    def _in_bounds(self) -> Array:
        """Which past rows kept to the bounds, in the actions that have no baseline."""
        rows, inside = self.data.frame, np.full(len(self.data), True)
        values = {name: rows[name].to_numpy() for name in self.task.context}
        for name, action in self.task.actions.items():
            past = rows[name].to_numpy()
            if name in self.task.baselines:
                continue
            if isinstance(action, Discrete):
                inside &= rows[name].isin(action.values).to_numpy()
            else:
                low, high = action.limits(values, len(rows))
                inside &= (past >= low) & (past <= high)
        return inside


class _Check:
    """Contexts in which some actions are `given`, each (n,), and the `free` ones are open."""

    def __init__(
        self, support: Support, contexts: pd.DataFrame, given: Values, free: tuple[str, ...]
    ) -> None:
        self.support, self.free = support, free
        self.dials = tuple(name for name in support.dials if name in (*given, *free))
        self.known = {n: contexts[n].to_numpy() for n in support.numbers} | dict(given)
        self.rules = support.rules.among([*self.known, *free])
        levels = [name for name in support.levels if name in given]
        self.got = np.empty(len(contexts), dtype=object)
        for i, place in enumerate(support.similar.places(contexts)):
            self.got[i] = support.similar.got(
                place, tuple((n, given[n][i]) for n in levels), self.dials
            )

    def past(self, name: str) -> Array:
        """(n, K): a dial in some of the similar cases, led by those where any dial was extreme."""
        column = self.support.data.frame[name].to_numpy()
        return np.asarray(column[self._examples])

    @cached_property
    def _examples(self) -> Array:
        def examples(got: Got | None) -> Array:
            if got is None or got.cloud is None:
                return np.zeros(count, dtype=int)
            ends = got.cloud.points.argmin(axis=0), got.cloud.points.argmax(axis=0)
            return np.resize(np.concatenate([got.rows[np.ravel(ends)], got.rows]), count)

        count = _STARTS * len(self.dials) + 1
        return np.array([examples(got) for got in self.got]).reshape(-1, count)

    def values(self, rows: Array, free: Values) -> dict[str, Array]:
        return {name: column[rows, None] for name, column in self.known.items()} | dict(free)

    def passes(self, rows: Array, points: Array) -> Array:
        """(P, K): whether the free actions (P, K, k) pass every test."""
        allowed = np.full(points.shape[:2], True)
        for holds, _ in self.tests(
            rows, dict(zip(self.free, np.moveaxis(points, -1, 0), strict=True))
        ):
            allowed &= holds
        return allowed

    def tests(self, rows: Array, free: Values) -> list[tuple[Array, str]]:
        """Each test, as (P, K) or what broadcasts to it, with the reason for failing it."""
        support, values = self.support, self.values(rows, free)
        tests = [
            (support.tried[name].holds(values[name]), f"this {name} was never tried")
            for name in self.dials
        ]
        tests.append(
            (self.rules.holds(values), "these actions break a rule that every past row kept")
        )
        scaled = [support.basis.scaled(name, values[name]) for name in self.dials]
        points = np.stack(np.broadcast_arrays(np.zeros((len(rows), 1)), *scaled), axis=-1)[..., 1:]
        inside, alike = np.full(points.shape[:2], False), defaultdict(list)
        for index, got in enumerate(self.got[rows]):
            alike[id(got)].append(index)
        for members in alike.values():
            if (got := self.got[rows[members[0]]]) and got.cloud:
                flat = points[members].reshape(-1, len(scaled))
                inside[members] = got.cloud.holds(flat).reshape(len(members), -1)
            else:
                inside[members] = got is not None
        return [*tests, (inside, "similar cases never got these actions")]
