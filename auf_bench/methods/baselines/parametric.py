"""What the parametric baselines share: trying each option, and judging any table of actions."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.methods.baselines.programmes import Box
from auf_bench.models.design import Design
from auf_bench.numerics.batching import blocks
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import action_table, by_altered_set, left_alone
from auf_bench.problem.decisions import Decisions
from auf_bench.tables.encoding import UNSEEN

_CONTEXTS_AT_ONCE = 2048
_TIE = 1e-9


class Choice(NamedTuple):
    """An option's best point in each of n contexts."""

    points: Array  # (n, free actions)
    merit: Array  # (n, criteria): higher is better, and a later criterion only breaks ties
    notes: Array  # (n,)


class ParametricPolicy(ABC):
    """Takes the option of highest merit, the first listed on a tie.

    In the methods below, `known` holds encoded values of shape (n,).
    """

    warnings: tuple[str, ...] = ()

    def __init__(self, design: Design) -> None:
        self.design = design
        self.task = design.task

    @abstractmethod
    def choose(self, option: Option, known: Values, box: Box) -> Choice:
        """Search the box, given the context and the option's discrete values."""

    @abstractmethod
    def success(self, altered: tuple[str, ...], known: Values, n: int) -> Array:
        """The model's chance of meeting the goal, given the context and the altered values."""

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        encoding, n = self.design.encoding, len(contexts)
        options = encoding.seen(self.task.options)
        known = encoding.encode(contexts, self.task.context)
        chosen, notes = np.full(n, -1), np.full(n, "infeasible", dtype=object)
        points = [np.empty((n, len(option.free))) for option in options]
        for part in blocks(n, 1, _CONTEXTS_AT_ONCE):
            rows, best = contexts.iloc[part], None
            given = {name: values[part] for name, values in known.items()}
            for index, option in enumerate(options):
                fixed = {name: np.full(len(rows), v) for name, v in encoding.fixed(option).items()}
                box = self.task.box(option.free, rows)
                choice = self.choose(option, given | fixed, box)
                points[index][part] = np.clip(choice.points, *box)
                wins = np.full(len(rows), True) if best is None else _beats(choice.merit, best)
                best = choice.merit if best is None else np.where(wins[:, None], choice.merit, best)
                chosen[part][wins], notes[part][wins] = index, choice.notes[wins]
        actions = action_table(self.task, options, points, chosen)
        return Decisions(
            actions,
            estimate=self.estimate(contexts, actions),
            no_action=self.estimate(contexts, left_alone(self.task, n)),
            notes=notes.tolist(),
            warnings=self.warnings,
        )

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The model's chance of success; NaN where an action takes a level that no row had."""
        encoding, estimates = self.design.encoding, np.empty(len(contexts))
        for altered, group in by_altered_set(self.task, actions):
            for part in blocks(len(group), 1, _CONTEXTS_AT_ONCE):
                rows = group[part]
                known = encoding.encode(contexts.iloc[rows], self.task.context)
                known |= encoding.encode(actions.iloc[rows], altered)
                estimates[rows] = self.success(altered, known, len(rows))
                for name in self.design.shares.keys() & altered:
                    estimates[rows[known[name] == UNSEEN]] = np.nan
        return estimates


def all_ok(n: int) -> Array:
    return np.full(n, "ok", dtype=object)


def _beats(merit: Array, best: Array) -> Array:
    differs = ~np.isclose(merit, best, rtol=_TIE, atol=0)
    deciding = differs.argmax(axis=1)
    return np.asarray((differs & (merit > best))[np.arange(len(merit)), deciding])
