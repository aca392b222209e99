"""`cme-chain`'s decisions: search each option, compare with leaving things alone, and report."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.decide.batches import in_batches
from auf_bench.decide.search import search
from auf_bench.decide.selection import select
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.search import ChainScorer
from auf_bench.methods.chain.simulation import MOST_DRAWS, Network, Simulation
from auf_bench.methods.chain.support import interval, support_notes
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import by_altered_set, left_alone
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import FeasibleSet

_FUNCTIONS, _DRAWS_PER_FUNCTION = 48, 64
_CONTEXTS_AT_ONCE = 512
# Acting has to gain the first of these. A gain under the second also has to stand clear of its
# own uncertainty, by this many standard deviations.
_LEAST_GAIN, _CLEAR_GAIN, _CLEARANCE = 0.005, 0.05, 1.5


@dataclass(frozen=True)
class ChainPolicy:
    """Maximises the chance of success averaged over the posterior of the mechanisms."""

    history: History
    networks: dict[tuple[str, ...], Network]
    seed: int
    caution: bool

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        return in_batches(self._decide, self.history.task, contexts, _CONTEXTS_AT_ONCE)

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The chance of success, which is NaN for a row that alters no allowed set."""
        simulations = {altered: self._averaged(altered, MOST_DRAWS) for altered in self.networks}
        return self._chances(simulations, contexts, actions)[:, 0]

    def _averaged(self, altered: tuple[str, ...], draws: int) -> Simulation:
        """A posterior draw with each draw of noise, which averages over the uncertainty."""
        return self.networks[altered].simulation(draws, (1, draws if self.caution else 1))

    def _spread(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """(n, _FUNCTIONS): the chance under each of some posterior draws."""
        simulations = {
            altered: network.simulation(_DRAWS_PER_FUNCTION, (_FUNCTIONS, 1))
            for altered, network in self.networks.items()
        }
        return self._chances(simulations, contexts, actions)

    def _chances(
        self,
        simulations: dict[tuple[str, ...], Simulation],
        contexts: pd.DataFrame,
        actions: pd.DataFrame,
    ) -> Array:
        chances = np.full((len(contexts), simulations[()].functions[0]), np.nan)
        for altered, rows, known in self.history.cases(contexts, actions):
            if altered in simulations:
                chances[rows] = simulations[altered].chance(known, len(rows))
        return chances

    def _decide(self, contexts: pd.DataFrame) -> Decisions:
        history, task, n = self.history, self.history.task, len(contexts)
        # The search takes the actions in the order of their values, not that of their names.
        options = [
            Option(tuple(sorted(option.altered, key=history.order.index)), option.fixed)
            for option in history.encoding.seen(task.options)
        ]
        feasible = FeasibleSet(task, contexts, options, history.ranges if self.caution else {})
        known = history.known(contexts, task.context)
        candidates = search(ChainScorer(history, known, self._averaged, self.seed), feasible)
        actions, best, _ = select(candidates, stay=-np.inf)
        alone = left_alone(task, n)
        no_action, chances = self.estimate(contexts, alone), self._spread(contexts, actions)
        close = np.flatnonzero(best - no_action < _CLEAR_GAIN)
        passive, margin = chances.copy(), np.zeros(n)
        passive[close] = self._spread(contexts.iloc[close], alone.iloc[close])
        margin[close] = (
            _LEAST_GAIN + _CLEARANCE * (chances - passive)[close].std(axis=1) * self.caution
        )
        actions = select(candidates, stay=no_action + margin).actions
        acts = actions.notna().any(axis=1).to_numpy()
        chance, n_rows = np.where(acts, best, no_action), np.empty(n)
        for altered, rows in by_altered_set(task, actions):
            n_rows[rows] = self.networks[altered].rows_per_law
        low, high = interval(chance, np.where(acts[:, None], chances, passive), n_rows)
        notes = support_notes(self.networks, contexts, actions, high - low)
        notes[best < 0] = "the bounds lie outside the actions in the history"
        return Decisions(actions, chance, True, low, high, no_action, notes.tolist())
