"""`cme-chain`'s decisions: search each option, compare with doing nothing, and report."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.batches import in_batches
from auf_bench.decide.search import Candidates, search
from auf_bench.decide.selection import select
from auf_bench.methods.base import HeldOut
from auf_bench.methods.chain.estimates import Estimates, Outlook
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.search import ChainScorer
from auf_bench.methods.chain.simulation import MOST_DRAWS
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import (
    CHANCE,
    EXPECTED,
    NOTHING_TRIED,
    TOO_UNCERTAIN,
    WIDE,
    Z90,
    Decisions,
)
from auf_bench.problem.feasible import FeasibleSet, Limit
from auf_bench.problem.objective import Means, Measure, Objective, unit_of
from auf_bench.tables.encoding import UNSEEN

_LEVERAGE_DRAWS, _SKETCH_DRAWS, _CONTEXTS_AT_ONCE = 8, 64, 512
# A gain is clear when it is 90% likely to be above zero. One too small to show in the plan's four
# decimals is none, and one of five points is worth taking even where it is uncertain.
_CLEARANCE, _NO_GAIN, _LARGE_GAIN = 1.28, 1e-4, 0.05
_BEYOND = 1.5  # times the largest posterior variance at a training row


@dataclass(frozen=True)
class ChainPolicy:
    """Maximises the objective, averaged over the experts and over the posterior."""

    estimates: Estimates
    draws: int = MOST_DRAWS  # of noise, in `means`

    @property
    def learner(self) -> Learner:
        return self.estimates.learner

    @property
    def held_out(self) -> dict[Measure, HeldOut]:
        return {m: stack.held_out for m, stack in self.estimates.stacks.items() if stack.held_out}

    def decide(self, contexts: pd.DataFrame, limit: Limit | None = None) -> Decisions:
        """Within `limit`, or without one within each action's observed range."""
        decide = partial(self._decide, limit=limit)
        return in_batches(decide, self.learner.history.task, contexts, _CONTEXTS_AT_ONCE)

    def proposals(
        self, contexts: pd.DataFrame, limit: Limit, objective: Objective
    ) -> list[pd.DataFrame]:
        return self._search(contexts, limit, objective).tables()

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        return self.means(contexts, actions).chance

    def means(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Means:
        return self.estimates.of_actions(contexts, actions, self.draws)

    def sketch(self) -> "ChainPolicy":
        return replace(self, draws=_SKETCH_DRAWS)

    def assess(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions:
        return self._report(contexts, actions, *self._outlooks(contexts, actions))

    def _search(
        self, contexts: pd.DataFrame, limit: Limit | None, objective: Objective
    ) -> Candidates:
        history, task = self.learner.history, self.learner.history.task
        # The search takes the actions in the order of their values, not that of their names.
        options = [
            Option(tuple(sorted(option.altered, key=history.order.index)), option.fixed)
            for option in history.encoding.seen(task.options)
        ]
        ranges = history.ranges if self.estimates.caution and limit is None else {}
        known = history.given(contexts, task.context)
        known |= history.given(task.baseline(contexts), task.baselines)
        scorer = ChainScorer(self.estimates, known, objective)
        return search(scorer, FeasibleSet(task, contexts, options, ranges, limit))

    def _decide(self, contexts: pd.DataFrame, limit: Limit | None) -> Decisions:
        objective = self.learner.history.task.objective
        candidates = self._search(contexts, limit, objective)
        actions, best, _ = select(candidates, stay=-np.inf)
        active, passive = self._outlooks(contexts, actions)
        unclear = _CLEARANCE * active.gain_over(passive, objective)[1] * self.estimates.caution
        unit = objective.unit(self._past_quantities)
        margin = unclear.clip(_NO_GAIN * unit, _LARGE_GAIN * unit) * objective.weighs_benefit
        stay = objective.merit(*passive.means) + margin
        actions = select(candidates, np.where(candidates.feasible.may_stay, stay, -np.inf)).actions
        chosen = active.where(actions.notna().any(axis=1).to_numpy(), passive)
        decisions = self._report(contexts, actions, chosen, passive)
        return replace(
            decisions, notes=np.where(np.isinf(best), NOTHING_TRIED, decisions.notes or []).tolist()
        )

    @cached_property
    def _past_quantities(self) -> Array:
        return self.learner.history.observed("expected")

    def _outlooks(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> tuple[Outlook, Outlook]:
        """With the actions, and without."""
        alone = left_alone(self.learner.history.task, len(contexts))
        return self.estimates.outlook(contexts, actions), self.estimates.outlook(contexts, alone)

    def _report(
        self, contexts: pd.DataFrame, actions: pd.DataFrame, chosen: Outlook, passive: Outlook
    ) -> Decisions:
        objective, means = self.learner.history.task.objective, chosen.means
        gain, error = chosen.gain_over(passive, objective)
        figures = {"gain_low": gain - Z90 * error, "gain_high": gain + Z90 * error}
        widths = np.zeros(len(contexts))
        if errors := chosen.errors.get("chance"):
            low, high = errors.interval(means.chance, chosen.n_rows)
            figures |= zip(CHANCE, (means.chance, low, high, passive.means.chance), strict=True)
            widths = high - low
        if errors := chosen.errors.get("expected"):
            variance = self.estimates.stacks["expected"].variance / chosen.n_rows
            low, high = errors.interval_of_mean(means.expected, variance)
            figures |= zip(
                EXPECTED, (means.expected, low, high, passive.means.expected), strict=True
            )
            widths = np.maximum(widths, (high - low) / unit_of(self._past_quantities))
        if objective.costs:
            figures |= {"cost": means.cost, "cost_no_action": passive.means.cost}
        notes = self._notes(contexts, actions, widths).tolist()
        return Decisions(actions, notes=notes).with_arrays(**figures)

    def _notes(self, contexts: pd.DataFrame, actions: pd.DataFrame, widths: Array) -> Array:
        """`ok`, or the gravest doubt, for each row."""
        history, notes = self.learner.history, np.full(len(contexts), "ok", dtype=object)
        for altered, rows, known in history.cases(contexts, actions):
            simulation = self.learner.network(altered).simulation(_LEVERAGE_DRAWS, (1, 1))
            for name, leverage in simulation.leverages(known, len(rows)).items():
                notes[rows[leverage > _BEYOND]] = (
                    f"extrapolated: no past row has such causes of {name}"
                )
        notes[widths > WIDE] = TOO_UNCERTAIN
        categories = list(filter(history.levels, history.task.context))
        for name, codes in history.known(contexts, categories).items():
            notes[codes.ravel() == UNSEEN] = f"this {name} is not in the history"
        return notes
