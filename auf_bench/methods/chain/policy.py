"""`cme-chain`'s decisions: search each option, compare with leaving things alone, and report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.base import Decisions
from auf_bench.methods.chain.history import History, standardise
from auf_bench.methods.chain.simulation import MOST_DRAWS, Network
from auf_bench.methods.chain.support import interval, support_notes
from auf_bench.numerics.evolution import Effort, maximise
from auf_bench.numerics.kernels import blocks
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import action_table, by_altered_set

_SEARCH_DRAWS = (16, 32, 128)  # for screening, climbing and polishing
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
        parts = [
            self._decide(contexts.iloc[p]) for p in blocks(len(contexts), 1, _CONTEXTS_AT_ONCE)
        ]
        if not parts:
            return Decisions(action_table(self.history.task, [], [], np.empty(0)))
        actions, numbers, notes = zip(*parts, strict=True)
        estimate, low, high, no_action = np.hstack(numbers)
        table = pd.concat(actions, ignore_index=True)
        return Decisions(table, estimate, True, low, high, no_action, np.hstack(notes).tolist())

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The chance of success, which is NaN for a row that alters no allowed set."""
        return self._under(contexts, actions, MOST_DRAWS, self._averaged(MOST_DRAWS))[:, 0]

    def _averaged(self, draws: int) -> tuple[int, int]:
        """A posterior draw with each draw of noise, which averages over the uncertainty."""
        return (1, draws if self.caution else 1)

    def _under(
        self, contexts: pd.DataFrame, actions: pd.DataFrame, draws: int, functions: tuple[int, int]
    ) -> Array:
        chances = np.full((len(contexts), functions[0]), np.nan)
        for altered, rows in by_altered_set(self.history.task, actions):
            if altered in self.networks:
                known = self._known(contexts.iloc[rows], self.history.task.context)
                known |= self._known(actions.iloc[rows], altered)
                simulation = self.networks[altered].simulation(draws, functions)
                chances[rows] = simulation.chance(known, len(rows))
        return chances

    def _known(self, frame: pd.DataFrame, names: Sequence[str]) -> dict[str, Array]:
        return {n: v[:, None, None] for n, v in self.history.standardised(frame, names).items()}

    def _decide(self, contexts: pd.DataFrame) -> tuple[pd.DataFrame, Array, Array]:
        task, n = self.history.task, len(contexts)
        known = self._known(contexts, task.context)
        found = [self._search(option, contexts, known) for option in self._options]
        points = [point for point, _ in found]
        scores = np.array([*(score for _, score in found), np.full(n, -1.0)])
        actions = action_table(task, self._options, points, scores.argmax(axis=0))
        alone = action_table(task, [], [], np.zeros(n))
        chance, no_action = scores.max(axis=0), self.estimate(contexts, alone)

        spread = partial(self._under, draws=_DRAWS_PER_FUNCTION, functions=(_FUNCTIONS, 1))
        chances = spread(contexts, actions)
        close = np.flatnonzero(chance - no_action < _CLEAR_GAIN)
        passive = spread(contexts.iloc[close], alone.iloc[close])
        doubt = _CLEARANCE * (chances[close] - passive).std(axis=1) * self.caution
        stays = chance[close] - no_action[close] < _LEAST_GAIN + doubt
        rows = close[stays]
        chance[rows], chances[rows], actions.iloc[rows] = no_action[rows], passive[stays], None

        n_rows = np.empty(n)
        for altered, rows in by_altered_set(task, actions):
            n_rows[rows] = self.networks[altered].rows_per_law
        low, high = interval(chance, chances, n_rows)
        notes = support_notes(self.networks, contexts, actions, high - low)
        notes[scores.max(axis=0) < 0] = "the bounds lie outside the actions in the history"
        return actions, np.array([chance, low, high, no_action]), notes

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        history = self.history
        numeric = [name for name in history.task.actions if history.levels(name) is None]
        return {
            n: history.observed_range(n) if self.caution else (-np.inf, np.inf) for n in numeric
        }

    @cached_property
    def _options(self) -> list[Option]:
        """Those whose discrete values the history has seen, or at least lies around."""

        def is_covered(name: str, level: float | str) -> bool:
            if name not in self._ranges or isinstance(level, str):
                return True
            low, high = self._ranges[name]
            slack = 1e-5 * self.history.encoding.columns[name].scale
            return low - slack <= level <= high + slack

        seen = self.history.encoding.seen(self.history.task.options)
        return [o for o in seen if all(is_covered(*item) for item in o.fixed.items())]

    def _search(self, option: Option, contexts: pd.DataFrame, known: Values) -> tuple[Array, Array]:
        """An option's best raw values (n, k) and their chances, which are -inf if it has none."""
        history, n = self.history, len(contexts)
        columns, network = history.encoding.columns, self.networks[option.altered]
        free = [name for name in history.order if name in option.free]
        bounds = history.task.box(free, contexts)
        seen = np.array([self._ranges[name] for name in free]).reshape(-1, 2)
        low, high = np.maximum(bounds[0], seen[:, 0]), np.minimum(bounds[1], seen[:, 1])
        fixed = {
            name: standardise(columns[name], value).reshape(1, 1, 1)
            for name, value in history.encoding.fixed(option).items()
        }
        ends = [
            standardise(columns[name], np.array([low[:, j], high[:, j]]))
            for j, name in enumerate(free)
        ]

        def chance(draws: int, rows: Array, unit: Array) -> Array:
            values = {name: v[rows] for name, v in known.items()} | fixed
            for j, (start, end) in enumerate(ends):
                values[free[j]] = (start[rows, None] + unit[..., j] * (end - start)[rows, None])[
                    ..., None
                ]
            return network.simulation(draws, self._averaged(draws)).chance(values, len(rows))

        k = len(free)
        effort = (
            Effort(24, 2, 2, 3)
            if k == 1
            else Effort(min(64 * k, 256), 3, min(3 * k, 14), min(3 * k, 12))
        )
        stages = [partial(chance, draws) for draws in _SEARCH_DRAWS]
        unit = maximise(stages, (n, k), effort, rng_for(self.seed, "search"))
        chances = chance(MOST_DRAWS, np.arange(n), unit[:, None])[:, 0]
        best = np.clip(low * (1 - unit) + high * unit, *bounds)
        is_open = (low <= high + 1e-5 * np.array([columns[name].scale for name in free])).all(
            axis=1
        )
        return best[:, [free.index(name) for name in option.free]], np.where(
            is_open, chances, -np.inf
        )
