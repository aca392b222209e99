"""`cme-chain`'s decisions: search each option, compare with doing nothing, and report."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.decide.batches import in_batches
from auf_bench.decide.search import search
from auf_bench.decide.selection import select
from auf_bench.methods.base import HeldOut
from auf_bench.methods.chain.network import Learner
from auf_bench.methods.chain.search import ChainScorer
from auf_bench.methods.chain.simulation import MOST_DRAWS
from auf_bench.methods.chain.stacking import Stack
from auf_bench.methods.chain.uncertainty import Errors
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import NOTHING_TRIED, TOO_UNCERTAIN, WIDE, Z90, Decisions
from auf_bench.problem.feasible import FeasibleSet, Limit
from auf_bench.tables.encoding import UNSEEN

# 48 posterior draws put two beyond each end of a 90% interval.
_FUNCTIONS, _DRAWS_PER_FUNCTION, _FOLD_DRAWS, _LEVERAGE_DRAWS = 48, 64, 64, 8
_CONTEXTS_AT_ONCE = 512
# A gain is clear when it is 90% likely to be above zero. One too small to show in the plan's four
# decimals is none, and one of five points is worth taking even where it is uncertain.
_CLEARANCE, _NO_GAIN, _LARGE_GAIN = 1.28, 1e-4, 0.05
_BEYOND = 1.5  # times the largest posterior variance at a training row


@dataclass(frozen=True)
class _Outlook:
    """For each context: the chance under some actions, its errors, and the rows behind it."""

    chance: Array
    errors: Errors
    n_rows: Array

    def where(self, mask: Array, other: "_Outlook") -> "_Outlook":
        pairs = zip(vars(self.errors).values(), vars(other.errors).values(), strict=True)
        return _Outlook(
            np.where(mask, self.chance, other.chance),
            Errors(*(np.where(mask[:, None], *pair) for pair in pairs)),
            np.where(mask, self.n_rows, other.n_rows),
        )


@dataclass(frozen=True)
class ChainPolicy:
    """Maximises the chance of success, averaged over the experts and over the posterior."""

    learner: Learner
    stack: Stack
    caution: bool

    @property
    def held_out(self) -> HeldOut | None:
        return self.stack.held_out

    def decide(self, contexts: pd.DataFrame, limit: Limit | None = None) -> Decisions:
        """Within `limit`, or without one within each action's observed range."""
        decide = partial(self._decide, limit=limit)
        return in_batches(decide, self.learner.history.task, contexts, _CONTEXTS_AT_ONCE)

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        chances = np.empty(len(contexts))
        for altered, rows, known in self.learner.history.cases(contexts, actions):
            chances[rows] = self._chance(altered, MOST_DRAWS, known, len(rows))[:, 0]
        return chances.clip(0, 1)

    def assess(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Decisions:
        alone = left_alone(self.learner.history.task, len(contexts))
        return self._report(
            contexts, actions, *(self._outlook(contexts, a) for a in (actions, alone))
        )

    def _decide(self, contexts: pd.DataFrame, limit: Limit | None) -> Decisions:
        history, task = self.learner.history, self.learner.history.task
        # The search takes the actions in the order of their values, not that of their names.
        options = [
            Option(tuple(sorted(option.altered, key=history.order.index)), option.fixed)
            for option in history.encoding.seen(task.options)
        ]
        ranges = history.ranges if self.caution and limit is None else {}
        feasible = FeasibleSet(task, contexts, options, ranges, limit)
        known = history.known(contexts, task.context)
        known |= history.known(task.baseline(contexts), task.baselines)
        candidates = search(
            ChainScorer(history, known, self._chance, self.learner.seed, task.objective), feasible
        )
        actions, best, _ = select(candidates, stay=-np.inf)
        active, passive = (
            self._outlook(contexts, a) for a in (actions, left_alone(task, len(best)))
        )
        unclear = _CLEARANCE * (active.errors - passive.errors).deviation * self.caution
        stay = np.where(
            feasible.may_stay, passive.chance + unclear.clip(_NO_GAIN, _LARGE_GAIN), -np.inf
        )
        actions = select(candidates, stay).actions
        chosen = active.where(actions.notna().any(axis=1).to_numpy(), passive)
        decisions = self._report(contexts, actions, chosen, passive)
        return replace(
            decisions, notes=np.where(np.isinf(best), NOTHING_TRIED, decisions.notes or []).tolist()
        )

    def _experts(
        self, altered: tuple[str, ...], draws: int, known: Values, n: int, fold: int | None = None
    ) -> Array:
        """(3, n, K). Each draw of noise has its own draw from the posterior."""
        rivals = self.stack.rivals if fold is None else self.stack.folds[fold]
        functions = (1, draws if self.caution else 1)
        simulation = self.learner.network(altered, fold).simulation(draws, functions)
        return np.hstack([rivals.experts(*block) for block in simulation.run(known, n)])

    def _chance(
        self, altered: tuple[str, ...], draws: int, known: Values, n: int, fold: int | None = None
    ) -> Array:
        experts = self._experts(altered, draws, known, n, fold)
        return np.asarray((self.stack.rivals.shares[:, None, None] * experts).sum(axis=0))

    def _outlook(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> _Outlook:
        n, shares, folds = len(contexts), self.stack.rivals.shares, range(len(self.stack.folds))
        chance, n_rows = np.empty((2, n))
        errors = Errors(*(np.empty((n, width)) for width in (_FUNCTIONS, len(folds), len(shares))))
        for altered, rows, known in self.learner.history.cases(contexts, actions):
            network, m = self.learner.network(altered), len(rows)
            experts = self._experts(altered, MOST_DRAWS, known, m)[..., 0].T
            chance[rows], n_rows[rows] = (experts * shares).sum(axis=1), network.rows_per_law
            errors.experts[rows] = (experts - chance[rows, None]) * shares * np.sqrt(2)
            drawn = network.simulation(_DRAWS_PER_FUNCTION, (_FUNCTIONS, 1)).chance(known, m)
            errors.posterior[rows] = drawn - drawn.mean(axis=1, keepdims=True)
            again = [self._chance(altered, _FOLD_DRAWS, known, m, fold) for fold in (None, *folds)]
            errors.folds[rows] = np.hstack(again)[:, 1:] - again[0]
        return _Outlook(chance.clip(0, 1), errors, n_rows)

    def _report(
        self, contexts: pd.DataFrame, actions: pd.DataFrame, chosen: _Outlook, passive: _Outlook
    ) -> Decisions:
        low, high = chosen.errors.interval(chosen.chance, chosen.n_rows)
        notes = self._notes(contexts, actions, high - low).tolist()
        gain, margin = (
            chosen.chance - passive.chance,
            Z90 * (chosen.errors - passive.errors).deviation,
        )
        return Decisions(
            actions,
            chosen.chance,
            True,
            low,
            high,
            passive.chance,
            notes,
            (),
            gain - margin,
            gain + margin,
        )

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
