"""What the parametric baselines share: deciding by their own rule, and judging any actions."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array, Values
from auf_bench.decide.batches import in_batches
from auf_bench.decide.search import Optimum, Scorer, search
from auf_bench.decide.selection import select
from auf_bench.methods.baselines.programmes import Box
from auf_bench.models.design import Design
from auf_bench.numerics.batching import blocks
from auf_bench.problem.actions import Option
from auf_bench.problem.choices import by_altered_set, left_alone, with_baselines
from auf_bench.problem.decisions import Decisions
from auf_bench.problem.feasible import Domain, FeasibleSet
from auf_bench.tables.encoding import UNSEEN

_CONTEXTS_AT_ONCE = 2048


class ParametricPolicy(ABC):
    """Always acts, as the papers do.

    In the methods below, `known` holds encoded values of shape (n,).
    """

    warnings: tuple[str, ...] = ()

    def __init__(self, design: Design) -> None:
        self.design = design
        self.task = design.task

    @abstractmethod
    def choose(self, option: Option, known: Values, box: Box) -> Optimum:
        """Search the box, given the context and the option's discrete values."""

    @abstractmethod
    def success(self, altered: tuple[str, ...], known: Values, n: int) -> Array:
        """The model's chance of meeting the goal, given the context and the altered values."""

    def scorer(self, contexts: pd.DataFrame) -> Scorer:
        return PaperRule(self, self.design.encoding.encode(contexts, self.task.context))

    def decide(self, contexts: pd.DataFrame) -> Decisions:
        return in_batches(self._decide, self.task, contexts, _CONTEXTS_AT_ONCE)

    def _decide(self, contexts: pd.DataFrame) -> Decisions:
        task, encoding = self.task, self.design.encoding
        feasible = FeasibleSet(task, contexts, encoding.seen(task.options))
        actions, _, notes = select(search(self.scorer(contexts), feasible))
        return Decisions(
            actions,
            estimate=self.estimate(contexts, actions),
            no_action=self.estimate(contexts, left_alone(task, len(contexts))),
            notes=notes.tolist(),
            warnings=self.warnings,
        )

    def estimate(self, contexts: pd.DataFrame, actions: pd.DataFrame) -> Array:
        """The model's chance of success; NaN where an action takes a level that no row had."""
        encoding, estimates = self.design.encoding, np.empty(len(contexts))
        actions = with_baselines(self.task, contexts, actions)
        for altered, group in by_altered_set(self.task, actions):
            for part in blocks(len(group), 1, _CONTEXTS_AT_ONCE):
                rows = group[part]
                known = encoding.encode(contexts.iloc[rows], self.task.context)
                known |= encoding.encode(actions.iloc[rows], altered)
                estimates[rows] = self.success(altered, known, len(rows))
                for name in self.design.shares.keys() & altered:
                    estimates[rows[known[name] == UNSEEN]] = np.nan
        return estimates


@dataclass(frozen=True)
class PaperRule:
    policy: ParametricPolicy
    known: dict[str, Array]

    def best(self, domain: Domain) -> Optimum:
        return self.policy.choose(domain.option, self.known_in(domain), (domain.low, domain.high))

    def known_in(self, domain: Domain) -> Values:
        fixed = self.policy.design.encoding.fixed(domain.option)
        return self.known | {name: np.full(len(domain.low), v) for name, v in fixed.items()}
