"""`cme-chain`'s decisions: search each option, compare with leaving things alone, and report."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.search import Search
from auf_bench.methods.chain.simulation import MOST_DRAWS, Network, Simulation
from auf_bench.methods.chain.support import interval, support_notes
from auf_bench.numerics.batching import blocks
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import action_table, by_altered_set, left_alone
from auf_bench.problem.decisions import Decisions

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
        batches = blocks(len(contexts), 1, _CONTEXTS_AT_ONCE)
        if not (parts := [self._decide(contexts.iloc[batch]) for batch in batches]):
            return Decisions(left_alone(self.history.task, 0))
        actions, numbers, notes = zip(*parts, strict=True)
        estimate, low, high, no_action = np.hstack(numbers)
        table = pd.concat(actions, ignore_index=True)
        return Decisions(table, estimate, True, low, high, no_action, np.hstack(notes).tolist())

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

    def _decide(self, contexts: pd.DataFrame) -> tuple[pd.DataFrame, Array, Array]:
        task, n = self.history.task, len(contexts)
        actions, best = self._best_actions(contexts)
        alone = left_alone(task, n)
        chance, no_action = best.copy(), self.estimate(contexts, alone)
        chances = self._spread(contexts, actions)

        close = np.flatnonzero(chance - no_action < _CLEAR_GAIN)
        passive = self._spread(contexts.iloc[close], alone.iloc[close])
        doubt = _CLEARANCE * (chances[close] - passive).std(axis=1) * self.caution
        stays = chance[close] - no_action[close] < _LEAST_GAIN + doubt
        rows = close[stays]
        chance[rows], chances[rows], actions.iloc[rows] = no_action[rows], passive[stays], None

        n_rows = np.empty(n)
        for altered, rows in by_altered_set(task, actions):
            n_rows[rows] = self.networks[altered].rows_per_law
        low, high = interval(chance, chances, n_rows)
        notes = support_notes(self.networks, contexts, actions, high - low)
        notes[best < 0] = "the bounds lie outside the actions in the history"
        return actions, np.array([chance, low, high, no_action]), notes

    def _best_actions(self, contexts: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """The best option's actions and chance; no actions and -1 where no option is open."""
        found = [search.best(contexts, rng_for(self.seed, "search")) for search in self._searches]
        chances = np.array([*(chance for _, chance in found), np.full(len(contexts), -1.0)])
        options, points = [search.option for search in self._searches], [p for p, _ in found]
        actions = action_table(self.history.task, options, points, chances.argmax(axis=0))
        return actions, chances.max(axis=0)

    @cached_property
    def _searches(self) -> list[Search]:
        """One for each option whose discrete values the history has seen, or lies around."""
        history = self.history
        ranges = (
            history.ranges if self.caution else dict.fromkeys(history.ranges, (-np.inf, np.inf))
        )
        return [
            Search(history, option, ranges, partial(self._averaged, option.altered))
            for option in history.encoding.seen(history.task.options)
            if all(
                ranges[name][0] <= float(level) <= ranges[name][1]
                for name, level in option.fixed.items()
                if name in ranges
            )
        ]
