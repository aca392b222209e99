"""`cme-chain`'s decisions: search each option, compare with doing nothing, and report."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.batches import in_batches
from auf_bench.decide.search import Candidates, search
from auf_bench.decide.selection import select
from auf_bench.methods.base import HeldOut
from auf_bench.methods.chain.estimates import Estimates, Outlook
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.report import least_gain, note_leverage, reported
from auf_bench.methods.chain.search import ChainScorer
from auf_bench.methods.chain.simulation import MOST_DRAWS
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import (
    NOTHING_TRIED,
    OK,
    Decisions,
)
from auf_bench.problem.feasible import FeasibleSet, Limit
from auf_bench.problem.objective import Means, Measure, Objective

_LEVERAGE_DRAWS, _SKETCH_DRAWS, _CONTEXTS_AT_ONCE = 8, 64, 512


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
        options = history.options(task)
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
        error = active.gain_over(passive, objective)[1] * self.estimates.caution
        stay = objective.merit(*passive.means) + least_gain(self.learner.history, error)
        actions = select(candidates, np.where(candidates.feasible.may_stay, stay, -np.inf)).actions
        chosen = active.where(actions.notna().any(axis=1).to_numpy(), passive)
        decisions = self._report(contexts, actions, chosen, passive)
        return replace(
            decisions, notes=np.where(np.isinf(best), NOTHING_TRIED, decisions.notes or []).tolist()
        )

    def _outlooks(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> tuple[Outlook, Outlook]:
        """With the actions, and without."""
        alone = left_alone(self.learner.history.task, len(contexts))
        return self.estimates.outlook(contexts, actions), self.estimates.outlook(contexts, alone)

    def _report(
        self, contexts: pd.DataFrame, actions: pd.DataFrame, chosen: Outlook, passive: Outlook
    ) -> Decisions:
        history, notes = self.learner.history, np.full(len(contexts), OK, dtype=object)
        for altered, rows, known in history.cases(contexts, actions):
            simulation = self.learner.network(altered).simulation(_LEVERAGE_DRAWS, (1, 1))
            for name, leverage in simulation.leverages(known, len(rows)).items():
                note_leverage(notes, rows, name, leverage)
        stack, bare = (
            self.estimates.stacks.get("expected"),
            Decisions(actions, notes=notes.tolist()),
        )
        seen = contexts[list(history.task.context)]
        return reported(history, seen, bare, (chosen, passive), stack.variance if stack else 0.0)
