"""An action's expected value given a mechanism's other parents, as one more input to it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.conditionals.fitting import fit_mean
from auf_bench.methods.chain.conditionals.sample import Sample
from auf_bench.methods.chain.history import History, rounded
from auf_bench.methods.chain.regression.inputs import Input, input_columns
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.regression.surface import Function, Surface
from auf_bench.numerics.batching import blocks

_LEAST_EVIDENCE = 3.0  # in nats: a Bayes factor of 20 for the action having followed its causes
_LEAST_SPREAD = 0.05  # of the action's own: a choice swayed less confounds next to nothing
_MOST_LEVELS = 6  # of a categorical action; rarer ones get no propensity


@dataclass(frozen=True)
class Propensity:
    """E[action | inputs] in units of the action's spread, or that of one level's indicator."""

    inputs: tuple[Input, ...]
    surface: Surface

    @cached_property
    def mean(self) -> Function:
        return self.surface.drawn((1, 1), np.random.default_rng(0))

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(item.name for item in self.inputs)

    def __call__(self, values: Values) -> Array:
        return self.mean(input_columns(self.inputs, values))

    def column(self, history: History) -> Array:
        """Its value in each row of the history."""
        parts = (
            self({name: history.table[name][None, None, part] for name in self.parents}).ravel()
            for part in blocks(len(history), 16)
        )
        return rounded(np.concatenate(list(parts)))


def propensities(
    history: History, action: str, causes: tuple[str, ...], style: Style
) -> dict[str, Propensity]:
    """Those of an action that did follow `causes`, under names that no variable can have."""
    values, found = history.table[action], {}
    targets = [values]
    if levels := history.levels(action):
        common = np.argsort(-np.bincount(values.astype(int)), kind="stable")
        targets = [values == level for level in common[: min(levels - 1, _MOST_LEVELS)]]
        targets = [(target - target.mean()) / target.std() for target in targets]
    inputs = tuple(Input(name, history.levels(name)) for name in causes)
    for index, target in enumerate(targets):
        sample = Sample(inputs, history.table, target, history.sampling, np.arange(len(history)))
        surface, evidence = fit_mean(sample, style)
        if (
            evidence > _LEAST_EVIDENCE
            and surface.at(sample.pilot(sample.rows).points).std() > _LEAST_SPREAD
        ):
            found[f"\0propensity {index} of {action} given {causes}"] = Propensity(inputs, surface)
    return found
