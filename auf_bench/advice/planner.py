"""One fitted method, held to the history's support and to its record on held-out rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.advice.calibration import Calibration, cross_validate, observed_task
from auf_bench.advice.nearest import substitutes
from auf_bench.advice.support.anywhere import Anywhere
from auf_bench.advice.support.support import Support
from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.methods.base import Assessor, DatasetMethod, Estimator, Method, Policy
from auf_bench.methods.registry import BUILT_IN
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone, with_baselines
from auf_bench.problem.decisions import (
    NOTHING_TRIED,
    OK,
    TOO_UNCERTAIN,
    WIDE,
    Z90,
    Decisions,
    checked,
)
from auf_bench.problem.feasible import Limit
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset

# Where confounders never went with an action, the chance could be anything from 0 to 1 (Manski,
# 1990). The interval goes this share of the way from the model's word to those bounds.
_DISTRUST = 0.5
# The best of many actions looks better than it is, so its gain has to clear more standard errors
# than those of its own interval.
_SURE = 2.0
_LIMITS = ("low", "high", "gain_low", "gain_high")


@dataclass(frozen=True)
class Recipe:
    """A method with the name and seed that it was asked for by."""

    name: str
    method: Method
    seed: int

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
        limit: Limit = Anywhere(self.support) if extrapolate else self.support
        if isinstance(self.policy, Assessor):
            return self._judged(contexts, self.policy.decide(contexts, limit))
        try:
            answer = self.policy.decide(contexts.copy())
            own = _filled(checked(answer, self.task, contexts, self.recipe.name in BUILT_IN))
        except InputError as error:
            raise InputError(
                f"the method {self.recipe.name} gave no usable plan: {error}"
            ) from None
        return self._judged(contexts, self._moved(contexts, own, limit))

    def assess(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions:
        """What the policy, which has to be an Estimator, expects of these actions."""
        if isinstance(self.policy, Assessor):
            return self._judged(contexts, self.policy.assess(contexts, actions))
        alone = self.estimate(contexts, left_alone(self.task, len(contexts)))
        found = Decisions(
            actions, self.estimate(contexts, actions), self.gives_chances, no_action=alone
        )
        return self._judged(contexts, _filled(found))

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        if not isinstance(self.policy, Estimator):
            return np.full(len(contexts), np.nan)
        filled = with_baselines(self.task, contexts, actions)
        return np.asarray(self.policy.estimate(contexts, filled), dtype=float)

    @cached_property
    def gives_chances(self) -> bool:
        if isinstance(self.policy, Assessor):
            return True
        sample = self.policy.decide(self.data.frame[list(self.task.context)][:1])
        return getattr(sample, "estimate", None) is not None and bool(sample.is_probability)

    @cached_property
    def calibration(self) -> Calibration | str:
        """The held-out check, or why there is none."""
        held = self.policy.held_out if isinstance(self.policy, Assessor) else None
        if held is None:
            if not isinstance(self.policy, Estimator):
                return "this method cannot judge actions that it did not choose."
            if not self.gives_chances:
                return "this method gives no probabilities."
            if (task := observed_task(self.task)) is None:
                return "every action depends on an outcome, so past rows are no fair test."
            try:
                held = cross_validate(self.recipe.fit, task, self.data)
            except InputError as error:
                return str(error)
        return Calibration(self.task, self.data.take(held.rows), held.predicted, self.correlation)

    def _moved(self, contexts: pd.DataFrame, own: Decisions, limit: Limit) -> Decisions:
        """A method that cannot search within the limit gets an allowed action like its own."""
        actions, notes = own.actions.copy(), np.array(own.notes, dtype=object)
        for name in {name for option in self.task.options for name in option.free}:
            low, high = self.task.box([name], contexts)
            actions[name] = (
                actions[name].round(self.support.tried[name].finest).clip(low[:, 0], high[:, 0])
            )
        rows = np.flatnonzero(actions.notna().any(axis=1))
        if limit is self.support:
            rows = rows[self.support.reasons(contexts.iloc[rows], actions.iloc[rows]) != OK]
        else:
            whole = [name for name, tried in self.support.tried.items() if tried.is_whole]
            rows = rows[(actions[whole].iloc[rows] % 1 > 0).any(axis=1)]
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
        gain = np.subtract(np.asarray(plan.estimate), np.asarray(plan.no_action))
        is_unclear = gain < _SURE / Z90 * (gain - np.asarray(plan.gain_low))
        for rows, reason in (
            (self.support.reasons(contexts, alone) != OK, "similar cases never got the baseline"),
            (~acts & ~may_stay, "past practice lay mostly outside the bounds"),
            (acts & may_stay & is_unclear, "the gain may be luck"),
        ):
            notes[rows & (notes == OK)] = reason
        return replace(plan, notes=notes.tolist())

    def _judged(self, contexts: pd.DataFrame, own: Decisions) -> Decisions:
        """With intervals widened for thin overlap, and the gravest doubt about each row."""
        chance, notes = np.asarray(own.estimate), np.array(own.notes, dtype=object)
        share = _DISTRUST * self.support.unmatched(contexts, own.actions)
        acts = own.actions.notna().any(axis=1).to_numpy()
        down, up = share * chance, share * (1 - chance)
        low, high = np.maximum(own.low - down, 0), np.minimum(own.high + up, 1)
        gains = own.gain_low - down * acts, own.gain_high + up * acts
        doubts = [(np.array(high - low > WIDE), TOO_UNCERTAIN)]
        doubts.append((np.isnan(low) & (share > WIDE), TOO_UNCERTAIN))
        if own.is_probability and isinstance(self.calibration, Calibration):
            actions = with_baselines(self.task, contexts, own.actions)
            doubts.append(
                (
                    self.calibration.fails(contexts, actions, chance),
                    "the chances were wrong on similar held-out cases",
                )
            )
        for rows, reason in reversed(doubts):
            notes[rows & (notes == OK)] = reason
        reasons = self.support.reasons(contexts, own.actions)
        notes = np.where((reasons != OK) & acts, reasons, notes)
        own = replace(own, notes=notes.tolist())
        return own.with_arrays(low=low, high=high, gain_low=gains[0], gain_high=gains[1])


def _filled(own: Decisions) -> Decisions:
    n = len(own.actions)
    absent = [key for key in ("estimate", "no_action", *_LIMITS) if getattr(own, key) is None]
    own = replace(own, notes=own.notes or [OK] * n)
    return own.with_arrays(**{key: np.full(n, np.nan) for key in absent})
