"""The fitted equations of one round as matrices, on the features of all variables in a row."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from auf_bench.arrays import Array
from auf_bench.models.linear import LinearEquations
from auf_bench.models.steering import Forecast, LinearRounds


@dataclass(frozen=True)
class FittedRounds:
    model: LinearEquations
    _outlooks: dict[tuple[tuple[str, ...], int], tuple[Forecast, Array]] = field(
        default_factory=dict, compare=False
    )

    def outlook(self, altered: tuple[str, ...], rounds: int) -> tuple[Forecast, Array]:
        """The forecast when `altered` is set in each round, and how each of one round's noises
        moves the goal's variables. No later round can make up for that noise in the last."""
        if (altered, rounds) not in self._outlooks:
            design, names = self.model.design, list(self.model.design.task.goal.names)
            places = self.places(design.task.context), self.places(altered)
            effects = self.model.effects(altered, (), names)
            raw = [effects.columns[name] * design.encoding.columns[name].scale for name in names]
            forecast = self.system(altered).forecast(*places, rounds)
            self._outlooks[altered, rounds] = forecast, effects.split(np.hstack(raw))[1]
        return self._outlooks[altered, rounds]

    @cached_property
    def _places(self) -> dict[str, Array]:
        design = self.model.design
        edges = np.cumsum([design.width(name) for name in design.task.variables])
        parts = np.split(np.arange(edges[-1]), edges[:-1])
        return dict(zip(design.task.variables, parts, strict=True))

    def places(self, names: Sequence[str]) -> list[int]:
        return [int(place) for name in names for place in self._places[name]]

    def system(self, altered: Sequence[str]) -> LinearRounds:
        """Its outcomes are the goal's variables in raw units, less their training means."""
        design, places = self.model.design, self._places
        task, width = design.task, len(self.places(design.task.variables))
        slopes, lags, intercepts = *np.zeros((2, width, width)), np.zeros(width)
        for name, equation in self.model.equations(altered).items():
            for parent, weights in equation.slopes.items():
                slopes[np.ix_(places[name], places[parent])] = weights.T
        for lag, name in task.lags.items():
            lags[np.ix_(places[lag], places[name])], intercepts[places[lag]] = self._copy(name, lag)
        scales = [[design.encoding.columns[name].scale] for name in task.goal.names]
        readout = np.eye(width)[self.places(list(task.goal.names))] * scales
        return LinearRounds(slopes, lags, intercepts, readout)

    def _copy(self, name: str, lag: str) -> tuple[Array, Array]:
        """A and b such that A f + b are the features of `lag`, a round after `name` had f."""
        design = self.model.design
        source, target = design.encoding.columns[name], design.encoding.columns[lag]
        if source.levels is None:
            return np.array([[source.scale / target.scale]]), target.features(np.array(source.mean))
        matrix = design.features(lag, target.encode(source.levels)).T
        return matrix, matrix @ design.shares[name]
