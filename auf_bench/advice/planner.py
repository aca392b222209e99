"""One fitted method, held to the history's support and to its record on held-out rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.advice.calibration import Calibration, cross_validate, observed_task
from auf_bench.advice.lazy import lazy_fit
from auf_bench.advice.nearest import substitutes
from auf_bench.advice.support.anywhere import Anywhere
from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.methods.base import Assessor, DatasetMethod, Estimator, Method, Policy
from auf_bench.methods.registry import BUILT_IN
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import cost_of, left_alone, observed, with_baselines
from auf_bench.problem.constraints.faults import is_plan
from auf_bench.problem.decisions import (
    CHANCE,
    EXPECTED,
    NOT_ENOUGH,
    NOTHING_TRIED,
    OK,
    TOO_UNCERTAIN,
    WIDE,
    Z90,
    Decisions,
    checked,
)
from auf_bench.problem.feasible import Limit
from auf_bench.problem.objective import Means, Measure, unit_of
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

# Where confounders never went with an action, the chance could be anything from 0 to 1 (Manski,
# 1990), and a quantity anything that it has been. The interval goes this share of the way from the
# model's word to those bounds.
_DISTRUST = 0.5
# The best of many actions looks better than it is, so its gain has to clear more standard errors
# than those of its own interval.
_SURE = 2.0
_LIMITS = ("low", "high", "gain_low", "gain_high")
_FIELDS: dict[Measure, tuple[str, ...]] = {"chance": CHANCE, "expected": EXPECTED}
WRONG = {
    "chance": "the chances were wrong on similar held-out cases",
    "expected": "the expected values were wrong on similar held-out cases",
}


@dataclass(frozen=True)
class Recipe:
    """A method with the name, seed and parameters that it was asked for by."""

    name: str
    method: Method
    seed: int
    params: dict[str, Any] = field(default_factory=dict)

    def fit(self, task: Task, data: Dataset, *purpose: str | int) -> Policy:
        rng = rng_for("advice", self.seed, *purpose)
        if isinstance(self.method, DatasetMethod):
            return self.method.learn(task, data, rng)
        return self.method.fit(task, data.complete(), rng)


@dataclass(frozen=True)
class Planner:
    """Its decisions always have estimates, intervals and notes; NaN where the method has none."""

    task: Task
    data: Dataset
    recipe: Recipe
    policy: Policy
    support: Support
    correlation: float

    def decide(self, contexts: pd.DataFrame, extrapolate: bool = False) -> Decisions:
        limit = self.limit(extrapolate)
        if isinstance(self.policy, Assessor):
            return self._judged(contexts, self.policy.decide(contexts, limit))
        try:
            answer = self.policy.decide(contexts.copy())
            trusted = self.recipe.name in BUILT_IN
            own = _filled(checked(answer, self.task, contexts, trusted, is_final=False))
        except InputError as error:
            raise InputError(
                f"the method {self.recipe.name} gave no usable plan: {error}"
            ) from None
        return self._judged(contexts, self._moved(contexts, own, limit))

    def limit(self, extrapolate: bool) -> Limit:
        return Anywhere(self.support) if extrapolate else self.support

    def assess(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions:
        """What the policy, which has to be an Estimator, expects of these actions."""
        if isinstance(self.policy, Assessor):
            return self._judged(contexts, self.policy.assess(contexts, actions))
        alone = self.estimate(contexts, left_alone(self.task, len(contexts)))
        found = Decisions(
            actions, self.estimate(contexts, actions), self.gives_chances, no_action=alone
        )
        return self._judged(contexts, found)

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        if not isinstance(self.policy, Estimator):
            return np.full(len(contexts), np.nan)
        filled = with_baselines(self.task, contexts, actions)
        return np.asarray(self.policy.estimate(contexts, filled), dtype=float)

    def means(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Means:
        if isinstance(self.policy, Assessor):
            return self.policy.means(contexts, actions)
        chance = self.estimate(contexts, actions)
        return Means(chance, np.full(len(chance), np.nan), cost_of(self.task, contexts, actions))

    @lazy_fit
    def gives_chances(self) -> bool:
        if isinstance(self.policy, Assessor):
            return True
        sample = self.policy.decide(self.data.frame[list(self.task.context)][:1])
        return getattr(sample, "estimate", None) is not None and bool(sample.is_probability)

    @lazy_fit
    def calibrations(self) -> list[Calibration | str]:
        """The held-out check of each measure, or why there is none."""
        held = self.policy.held_out if isinstance(self.policy, Assessor) else {}
        if not held:
            if not isinstance(self.policy, Estimator):
                return ["this method cannot judge actions that it did not choose."]
            if not self.gives_chances:
                return ["this method gives no probabilities."]
            if not self.task.goal:
                return ["the rows are too few, or an action depends on an outcome."]
            if (task := observed_task(self.task)) is None:
                return ["every action depends on an outcome, so past rows are no fair test."]
            try:
                held = {"chance": cross_validate(self.recipe.fit, task, self.data)}
            except InputError as error:
                return [str(error)]
        return [
            Calibration(
                self.task, self.data.take(own.rows), own.predicted, self.correlation, measure
            )
            for measure, own in held.items()
        ]

    def _moved(self, contexts: pd.DataFrame, own: Decisions, limit: Limit) -> Decisions:
        """A method that cannot search within the limit gets an allowed action like its own."""
        actions, notes = own.actions.copy(), np.array(own.notes, dtype=object)
        for name in {name for option in self.task.options for name in option.free}:
            low, high = self.task.box([name], contexts)
            actions[name] = (
                actions[name].round(self.support.tried[name].finest).clip(low[:, 0], high[:, 0])
            )
        # Rounding must not undo a step, or an equality that the method met.
        is_broken = ~is_plan(self.task, contexts, actions)
        actions.loc[is_broken] = own.actions.loc[is_broken]
        if limit is self.support:
            is_outside = self.support.reasons(contexts, actions) != OK
        else:
            whole = [name for name, tried in self.support.tried.items() if tried.is_whole]
            is_outside = (actions[whole] % 1 > 0).any(axis=1).to_numpy()
        is_outside = is_outside | ~is_plan(self.task, contexts, actions)
        rows = np.flatnonzero(is_outside & actions.notna().any(axis=1))
        if len(rows):
            asked, wanted = (
                table.iloc[rows].reset_index(drop=True) for table in (contexts, actions)
            )
            nearest = substitutes(self.support, limit, asked, wanted, self.estimate)
            actions.iloc[rows] = nearest
            notes[rows[nearest.isna().all(axis=1)]] = NOTHING_TRIED
        # A method's own figures are for its own actions, and for past practice in the others.
        stale = np.isin(np.arange(len(contexts)), rows) | bool(self.task.baselines)
        own = replace(own, actions=actions, notes=notes.tolist())
        if not stale.any():
            return own
        if self.task.baselines:
            own = replace(
                own, no_action=self.estimate(contexts, left_alone(self.task, len(contexts)))
            )
        unknown = {key: np.where(stale, np.nan, getattr(own, key)) for key in _LIMITS}
        estimate = np.where(stale, self.estimate(contexts, actions), np.asarray(own.estimate))
        return own.with_arrays(estimate=estimate, **unknown)

    def compared(self, contexts: pd.DataFrame, plan: Decisions) -> Decisions:
        """With the doubts that concern a plan's comparison with doing nothing."""
        acts, notes = (
            plan.actions.notna().any(axis=1).to_numpy(),
            np.array(plan.notes, dtype=object),
        )
        may_stay, alone = self.support.may_stay(contexts), left_alone(self.task, len(contexts))
        objective, means, without = self.task.objective, plan.means, plan.means_without
        margin = objective.benefit(*means[:2]) - objective.benefit(*without[:2]) - plan.gain_low
        is_unclear = objective.utility(*means) - objective.utility(*without) < _SURE / Z90 * margin
        is_unclear &= objective.weighs_benefit & objective.suffices(without.chance)
        for rows, reason in (
            (self.support.reasons(contexts, alone) != OK, "similar cases never got the baseline"),
            (~acts & ~may_stay, "past practice lay mostly outside the bounds"),
            (acts & may_stay & is_unclear, "the gain may be luck"),
        ):
            notes[rows & (notes == OK)] = reason
        short = means.chance < (objective.enough or 0)
        notes[short] = [f"{NOT_ENOUGH}; {note}".removesuffix(f"; {OK}") for note in notes[short]]
        return replace(plan, notes=notes.tolist())

    def _judged(self, contexts: pd.DataFrame, own: Decisions) -> Decisions:
        """With costs, intervals widened for thin overlap, and the gravest doubt about each row."""
        own = self._costed(contexts, _filled(own))
        notes = np.array(own.notes, dtype=object)
        share = _DISTRUST * self.support.unmatched(contexts, own.actions)
        acts = own.actions.notna().any(axis=1).to_numpy()
        own, widths = self._widened(own, share, acts)
        doubts = [
            (widths > WIDE, TOO_UNCERTAIN),
            *(self.doubts(contexts, own) if own.is_probability else ()),
        ]
        for rows, reason in reversed(doubts):
            notes[rows & (notes == OK)] = reason
        reasons = self.support.reasons(contexts, own.actions)
        notes = np.where((reasons != OK) & acts, reasons, notes)
        return replace(own, notes=notes.tolist())

    def doubts(self, contexts: pd.DataFrame, own: Decisions) -> list[tuple[Array, str]]:
        """The rows whose figures each held-out check speaks against."""
        actions = with_baselines(self.task, contexts, own.actions)
        return [
            (
                check.fails(contexts, actions, getattr(own.means, check.measure)),
                WRONG[check.measure],
            )
            for check in self.calibrations
            if isinstance(check, Calibration)
        ]

    def _costed(self, contexts: pd.DataFrame, own: Decisions) -> Decisions:
        if isinstance(self.policy, Assessor) and own.cost is not None:
            return own
        both = own.actions, left_alone(self.task, len(contexts))
        cost, without = (cost_of(self.task, contexts, actions) for actions in both)
        return own.with_arrays(cost=cost, cost_no_action=without)

    def _widened(self, own: Decisions, share: Array, acts: Array) -> tuple[Decisions, Array]:
        """With each interval longer by `share` of the way to its bounds; and the widest of a row's
        intervals, on the scale of a chance."""
        objective, widths, figures, moves = self.task.objective, 0 * share, dict[str, Array](), []
        for measure in objective.measures:
            (least, most), unit = self._scales[measure]
            value, low, high, alone = (getattr(own, key) for key in _FIELDS[measure])
            down, up = share * np.minimum(least - value, 0), share * np.maximum(most - value, 0)
            low, high = low + down, high + up
            if measure == "chance":
                low, high = np.maximum(low, 0), np.minimum(high, 1)
            elif self._is_share:
                value, low, high, alone = np.clip([value, low, high, alone], 0, 1)
            figures |= dict(zip(_FIELDS[measure], (value, low, high, alone), strict=True))
            widths = np.maximum(widths, np.where(np.isnan(low), share, (high - low) / unit))
            moves.append((down * acts, up * acts))
        ends = [
            objective.benefit(chance, expected) for chance in moves[0] for expected in moves[-1]
        ]
        figures["gain_low"] = own.gain_low + np.min(ends, axis=0)
        figures["gain_high"] = own.gain_high + np.max(ends, axis=0)
        return own.with_arrays(**figures), widths

    @cached_property
    def unit(self) -> float:
        """The benefit that counts for as much as 1 does in a chance."""
        return self.task.objective.unit(self._quantities)

    @cached_property
    def _quantities(self) -> Array:
        return observed(self.task, self.data.frame, "expected")

    @cached_property
    def _is_share(self) -> bool:
        """Whether the quantity is a yes or a no, so that its mean lies between 0 and 1."""
        return bool(np.isin(self._quantities, [0, 1]).all())

    @cached_property
    def _scales(self) -> dict[Measure, tuple[Array, float]]:
        """Each measure's usual range, and its unit."""
        past = self._quantities
        return {
            "chance": (np.array([0.0, 1.0]), 1.0),
            "expected": (np.quantile(past, [0.01, 0.99]), unit_of(past)),
        }


def _filled(own: Decisions) -> Decisions:
    n = len(own.actions)
    absent = [key for key in (*CHANCE, *EXPECTED, *_LIMITS) if getattr(own, key) is None]
    own = replace(own, notes=own.notes or [OK] * n)
    return own.with_arrays(**{key: np.full(n, np.nan) for key in absent})
