"""One decision where the truth may be one of several scenarios.

A scenario is a reading of the history's blank outcomes, with a completion of the new row's blanks.
Completions are averaged over. Of the readings, the one with the smaller gain decides.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auf_bench.advice.nearest import repaired
from auf_bench.advice.plan import costs
from auf_bench.advice.planner import Planner
from auf_bench.arrays import Array
from auf_bench.methods.base import Assessor
from auf_bench.problem.choices import action_table, left_alone
from auf_bench.problem.constraints.faults import is_plan, offers_staying
from auf_bench.problem.decisions import (
    CHANCE,
    EXPECTED,
    NOTHING_TRIED,
    OK,
    TOO_UNCERTAIN,
    WIDE,
    Z90,
    Decisions,
)
from auf_bench.problem.objective import Means, Objective

_MOST_OPTIONS = 16  # without a dial, which are all tried whichever each scenario prefers
_LEAST_GAIN = 1e-4  # what shows in the plan's four decimals
_LAST_RESORT = np.finfo(float).min
_ESTIMATES = ("estimate", "no_action", "expected", "expected_no_action", "cost", "cost_no_action")


class Offer(NamedTuple):
    """Actions for each row, with their least chance and least gain in utility over the readings."""

    actions: pd.DataFrame
    chance: Array
    gain: Array
    cost: Array
    is_open: Array


@dataclass(frozen=True)
class Scenarios:
    """A planner for each reading, and the contexts under each completion."""

    planners: list[Planner]
    completions: list[pd.DataFrame]

    def decide(self, extrapolate: bool) -> Decisions:
        return self.compared(self._best(extrapolate))

    def compared(self, plan: Decisions) -> Decisions:
        return self.planners[0].compared(self._middle, plan)

    def _best(self, extrapolate: bool) -> Decisions:
        """The best, over all scenarios, of each one's own plan and of blends between those."""
        found = [
            p.decide(contexts, extrapolate) for p in self.planners for contexts in self.completions
        ]
        if len(found) == 1:
            return found[0]
        first, n = self.planners[0], len(found[0].actions)
        alone = left_alone(first.task, n)
        candidates = [alone, *self._candidates([own.actions for own in found], extrapolate)]
        ranked = first.task.objective.ranked
        stay = ranked(self._passive.chance.min(axis=0), np.full(n, _LEAST_GAIN * first.unit))
        merits = [np.where(first.support.may_stay(self.completions[0]), stay, _LAST_RESORT)]
        for actions in candidates[1:]:
            is_open = actions.notna().any(axis=1) & (extrapolate | self.is_supported(actions))
            is_open &= is_plan(first.task, self.completions[0], actions)
            merits.append(np.where(is_open, ranked(*self.worst_case(actions)), -np.inf))
        chosen = pd.concat(candidates).iloc[np.argmax(merits, axis=0) * n + np.arange(n)]
        decisions = self.assess(chosen.reset_index(drop=True))
        is_closed = np.all([np.equal(own.notes or [], NOTHING_TRIED) for own in found], axis=0)
        notes = np.where(is_closed, NOTHING_TRIED, decisions.notes or []).tolist()
        return replace(decisions, notes=notes, warnings=found[0].warnings)

    def offers(self, extrapolate: bool, terms: Mapping[str, Any]) -> Iterator[Offer]:
        """Each option's best actions under an objective with these `terms`; last, doing nothing."""
        first, contexts = self.planners[0], self._middle
        task = first.task
        for planner in self.planners:
            assert isinstance(planner.policy, Assessor)
            objective = replace(planner.task.objective, **terms)
            for actions in planner.policy.proposals(
                contexts, planner.limit(extrapolate), objective
            ):
                is_open = actions.notna().any(axis=1).to_numpy()
                if len(self.completions) > 1 and not extrapolate:
                    is_open = is_open & self.is_supported(actions)
                if is_open.any():
                    chance, gain = self.worst_case(actions)
                    cost = costs(task, contexts, actions)
                    yield Offer(actions, chance, gain - _LEAST_GAIN * first.unit, cost, is_open)
        alone = left_alone(task, len(contexts))
        is_offered = offers_staying(task, contexts)
        cost = np.where(is_offered, costs(task, contexts, alone), 0.0)
        is_open = is_offered & first.support.may_stay(contexts)
        yield Offer(alone, self._passive.chance.min(axis=0), 0 * cost, cost, is_open)

    def assess(self, actions: pd.DataFrame) -> Decisions:
        """The figures of the reading with the smaller gain, or under `enough` with the smaller
        benefit, in intervals that span all readings."""
        objective = self.planners[0].task.objective
        readings = [
            _averaged([p.assess(c, actions) for c in self.completions], objective)
            for p in self.planners
        ]

        def stacked(key: str) -> Array:
            return np.array([getattr(reading, key) for reading in readings])

        gains = [
            objective.benefit(*own.means[:2])
            - np.nan_to_num(objective.benefit(*own.means_without[:2])) * (objective.enough is None)
            for own in readings
        ]
        worst = np.nan_to_num(gains).argmin(axis=0), np.arange(len(actions))
        notes = stacked("notes").astype(object)
        return replace(
            readings[0], notes=np.where(notes[0] == OK, notes[-1], notes[0]).tolist()
        ).with_arrays(
            **{key: stacked(key)[worst] for key in _ESTIMATES},
            **{key: stacked(key).min(axis=0) for key in ("low", "expected_low", "gain_low")},
            **{key: stacked(key).max(axis=0) for key in ("high", "expected_high", "gain_high")},
        )

    def means(self, actions: pd.DataFrame) -> Means:
        """Each part is (readings, n)."""
        found = [[p.means(c, actions) for c in self.completions] for p in self.planners]
        return Means(*np.mean(found, axis=1).swapaxes(0, 1))

    def estimates(self, actions: pd.DataFrame) -> Array:
        """(readings, n): the chance, or the score, under each reading."""
        return self.means(actions).chance

    def worst_case(self, actions: pd.DataFrame) -> tuple[Array, Array]:
        """Of all readings: the least chance, and the least gain in utility over doing nothing."""
        means, utility = self.means(actions), self.planners[0].task.objective.utility
        gains = utility(*means) - np.nan_to_num(utility(*self._passive))
        return means.chance.min(axis=0), np.nan_to_num(gains, nan=-np.inf).min(axis=0)

    @property
    def _middle(self) -> pd.DataFrame:
        return self.completions[len(self.completions) // 2]

    @cached_property
    def _passive(self) -> Means:
        return self.means(left_alone(self.planners[0].task, len(self.completions[0])))

    def is_supported(self, actions: pd.DataFrame) -> Array:
        reasons = [self.planners[0].support.reasons(c, actions) == OK for c in self.completions]
        return np.asarray(np.mean(reasons, axis=0) >= 0.5)

    def _candidates(self, plans: list[pd.DataFrame], extrapolate: bool) -> list[pd.DataFrame]:
        task, n = self.planners[0].task, len(plans[0])
        options = [option for option in task.options if not option.free][:_MOST_OPTIONS]
        found = [
            action_table(task, [option], [np.empty((n, 0))], np.zeros(n)) for option in options
        ]
        found = [
            t for t, o in zip(found, options, strict=True) if _was_seen(self.planners[0], o.fixed)
        ]
        dials = list(dict.fromkeys(name for option in task.options for name in option.free))
        middle = pd.concat(plans)[dials].groupby(level=0).mean()
        limit, contexts = (
            self.planners[0].limit(extrapolate),
            self._middle,
        )
        for plan in (plans[0], plans[-1]) if dials else ():
            for share in (0.5, 1.0):
                blend = plan.assign(**{n: plan[n] + share * (middle[n] - plan[n]) for n in dials})
                found.append(repaired(task, limit, contexts, blend))
        return [*plans, *found]


def _was_seen(planner: Planner, levels: dict[str, str | float]) -> bool:
    rows, categorical = planner.data.frame, planner.task.categorical
    return all(
        name not in categorical or (rows[name] == level).any() for name, level in levels.items()
    )


def _averaged(parts: list[Decisions], objective: Objective) -> Decisions:
    """The mean over completions. What they differ by widens the intervals, in quadrature."""
    if len(parts) == 1:
        return parts[0]

    def stacked(key: str) -> Array:
        return np.array([getattr(part, key) for part in parts])

    gains = [
        objective.benefit(*p.means[:2]) - objective.benefit(*p.means_without[:2]) for p in parts
    ]
    figures = {key: stacked(key).mean(axis=0) for key in _ESTIMATES}
    for values, keys in (
        (stacked("estimate"), CHANCE[1:3]),
        (stacked("expected"), EXPECTED[1:3]),
        (np.array(gains), ("gain_low", "gain_high")),
    ):
        for key, sign in zip(keys, (-1, 1), strict=True):
            own = (stacked(key) - values).mean(axis=0)
            figures[key] = values.mean(axis=0) + sign * np.hypot(own, Z90 * values.std(axis=0))
    low, high = figures["low"].clip(0, 1), figures["high"].clip(0, 1)
    notes = [_usual(row) for row in zip(*(part.notes or () for part in parts), strict=True)]
    notes = np.where((high - low > WIDE) & np.equal(notes, OK), TOO_UNCERTAIN, notes).tolist()
    return replace(parts[0], notes=notes).with_arrays(**figures | {"low": low, "high": high})


def _usual(notes: tuple[str, ...]) -> str:
    """OK if it is under half of the completions or more, and else the commonest doubt."""
    doubts = Counter(note for note in notes if note != OK)
    return doubts.most_common(1)[0][0] if 2 * doubts.total() > len(notes) else OK
