"""One decision where the truth may be one of several scenarios.

A scenario is a reading of the history's blank outcomes, with a completion of the new row's blanks.
Completions are averaged over. Of the readings, the one with the smaller gain decides.
"""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auf_bench.advice.planner import Planner
from auf_bench.arrays import Array
from auf_bench.problem.choices import action_table, left_alone
from auf_bench.problem.decisions import NOTHING_TRIED, OK, TOO_UNCERTAIN, WIDE, Z90, Decisions

_MOST_OPTIONS = 16  # without a dial, which are all tried whichever each scenario prefers
_LEAST_GAIN = 1e-4  # what shows in the plan's four decimals


@dataclass(frozen=True)
class Scenarios:
    """A planner for each reading, and the contexts under each completion."""

    planners: list[Planner]
    completions: list[pd.DataFrame]

    def decide(self, extrapolate: bool) -> Decisions:
        middle = self.completions[len(self.completions) // 2]
        return self.planners[0].compared(middle, self._best(extrapolate))

    def _best(self, extrapolate: bool) -> Decisions:
        """The best, over all scenarios, of each one's own plan and of blends between those."""
        found = [
            p.decide(contexts, extrapolate) for p in self.planners for contexts in self.completions
        ]
        if len(found) == 1:
            return found[0]
        first, n = self.planners[0], len(found[0].actions)
        alone = left_alone(first.task, n)
        candidates = [alone, *self._candidates([own.actions for own in found])]
        passive = np.nan_to_num(self.estimates(alone))
        gains = [np.where(first.support.may_stay(self.completions[0]), _LEAST_GAIN, -2.0)]
        for actions in candidates[1:]:
            gain = np.nan_to_num(self.estimates(actions) - passive, nan=-np.inf).min(axis=0)
            is_open = actions.notna().any(axis=1) & (extrapolate | self._is_supported(actions))
            gains.append(np.where(is_open, gain, -np.inf))
        chosen = pd.concat(candidates).iloc[np.argmax(gains, axis=0) * n + np.arange(n)]
        decisions = self.assess(chosen.reset_index(drop=True))
        is_closed = np.all([np.equal(own.notes or [], NOTHING_TRIED) for own in found], axis=0)
        notes = np.where(is_closed, NOTHING_TRIED, decisions.notes or []).tolist()
        return replace(decisions, notes=notes, warnings=found[0].warnings)

    def assess(self, actions: pd.DataFrame) -> Decisions:
        """The figures of the reading with the smaller gain, in intervals that span all readings."""
        readings = [
            _averaged([p.assess(c, actions) for c in self.completions]) for p in self.planners
        ]

        def stacked(key: str) -> Array:
            return np.array([getattr(reading, key) for reading in readings])

        gains = stacked("estimate") - np.nan_to_num(stacked("no_action"))
        worst = np.nan_to_num(gains).argmin(axis=0), np.arange(len(actions))
        notes = stacked("notes").astype(object)
        return replace(
            readings[0], notes=np.where(notes[0] == OK, notes[-1], notes[0]).tolist()
        ).with_arrays(
            **{key: stacked(key)[worst] for key in ("estimate", "no_action")},
            **{key: stacked(key).min(axis=0) for key in ("low", "gain_low")},
            **{key: stacked(key).max(axis=0) for key in ("high", "gain_high")},
        )

    def estimates(self, actions: pd.DataFrame) -> Array:
        """(readings, n): the estimate under each reading."""
        found = [[p.estimate(c, actions) for c in self.completions] for p in self.planners]
        return np.asarray(np.mean(found, axis=1))

    def _is_supported(self, actions: pd.DataFrame) -> Array:
        reasons = [self.planners[0].support.reasons(c, actions) == OK for c in self.completions]
        return np.asarray(np.mean(reasons, axis=0) >= 0.5)

    def _candidates(self, plans: list[pd.DataFrame]) -> list[pd.DataFrame]:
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
        for plan in (plans[0], plans[-1]) if dials else ():
            for share in (0.5, 1.0):
                blend = plan[dials] + share * (middle - plan[dials])
                found.append(
                    plan.assign(**{n: self._snapped(n, blend[n].to_numpy()) for n in dials})
                )
        return [*plans, *found]

    def _snapped(self, name: str, values: Array) -> Array:
        """On a tried value, unless that would leave the bounds."""
        planner = self.planners[0]
        low, high = (end[:, 0] for end in planner.task.box([name], self.completions[0]))
        tried = planner.support.tried[name].nearest(values)
        return np.where((tried >= low) & (tried <= high), tried, values)


def _was_seen(planner: Planner, levels: dict[str, str | float]) -> bool:
    rows, categorical = planner.data.frame, planner.task.categorical
    return all(
        name not in categorical or (rows[name] == level).any() for name, level in levels.items()
    )


def _averaged(parts: list[Decisions]) -> Decisions:
    """The mean over completions. What they differ by widens the intervals, in quadrature."""
    if len(parts) == 1:
        return parts[0]
    chance, alone, low, high, gain_low, gain_high = (
        np.array([getattr(part, key) for part in parts])
        for key in ("estimate", "no_action", "low", "high", "gain_low", "gain_high")
    )

    def widened(values: Array, limits: Array, sign: int) -> Array:
        own = (limits - values).mean(axis=0)
        return np.asarray(values.mean(axis=0) + sign * np.hypot(own, Z90 * values.std(axis=0)))

    low, high = widened(chance, low, -1).clip(0, 1), widened(chance, high, 1).clip(0, 1)
    notes = [_usual(row) for row in zip(*(part.notes or () for part in parts), strict=True)]
    notes = np.where((high - low > WIDE) & np.equal(notes, OK), TOO_UNCERTAIN, notes).tolist()
    return replace(parts[0], notes=notes).with_arrays(
        estimate=chance.mean(axis=0),
        no_action=alone.mean(axis=0),
        low=low,
        high=high,
        gain_low=widened(chance - alone, gain_low, -1),
        gain_high=widened(chance - alone, gain_high, 1),
    )


def _usual(notes: tuple[str, ...]) -> str:
    """OK if it is under half of the completions or more, and else the commonest doubt."""
    doubts = Counter(note for note in notes if note != OK)
    return doubts.most_common(1)[0][0] if 2 * doubts.total() > len(notes) else OK
