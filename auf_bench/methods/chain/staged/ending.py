"""The goal at an episode's end, as a weight on simulated draws that is smooth in the actions.

A linear side is met by drawing the last variable in it from the part of its distribution that
keeps to the side. Any other comparison of continuous values counts by a smoothed step.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import expit

from auf_bench.arrays import Array, Values
from auf_bench.methods.chain.staged.dynamics import Dynamics
from auf_bench.methods.chain.staged.states import total_name
from auf_bench.problem.conditions import Condition
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Constraint, Term
from auf_bench.problem.syntax import Call, Node

# A step is smoothed over this share of its argument's spread, divided by the root of the draws.
_SMOOTHING = 0.5
_TRACE = 1e-6  # of a chance falls off slowly, so that a search far from the goal feels its way
_ROUNDING = 1e-9  # in standard deviations


@dataclass(frozen=True)
class Ending:
    """The goal after so many `rounds`, when the variables along `route` are yet to be simulated."""

    dynamics: Dynamics
    rounds: int
    route: tuple[str, ...]

    def judged(self, raw: Values, values: Values) -> dict[str, Array]:
        """What the goal is judged on: with rounds, the means, of which `raw` is the last term."""
        if not self.dynamics.task.rounds:
            return dict(raw)
        return {name: (values[total_name(name)] + last) / self.rounds for name, last in raw.items()}

    def window(self, name: str, values: Values) -> "_Room | None":
        sides = [side for side in self.dynamics.task.goal.constraints if self._last(side) == name]
        if not sides:
            return None
        others = {term.name for side in sides for term in side.weights} - {name}
        return _Room(self, name, sides, self.dynamics.raw(values, others), values)

    def rest(self, values: Values) -> Array:
        """How far each draw meets what the windows have not seen to."""
        goal, met = self.dynamics.task.goal, np.ones((1, 1, 1))
        sides = [side for side in goal.constraints if self._last(side) is None]
        names = {term.name for side in sides for term in side.weights}
        names |= {name for condition in goal.conditions for name in condition.expression.parents}
        judged = self.judged(self.dynamics.raw(values, names), values)
        for side in sides:
            met = met * side.holds(judged)
        for condition in goal.conditions:
            met = met * self._softly(condition.expression.tree, judged)
        return met

    @property
    def only_weighed(self) -> set[str]:
        """The variables whose windows are all that the goal needs of them."""
        goal, steps = self.dynamics.task.goal, self.dynamics.steps()
        needed = {name for condition in goal.conditions for name in condition.expression.parents}
        needed |= {t.name for s in goal.constraints for t in s.weights if t.name != self._last(s)}
        return set(self.route) - needed - {p for name in self.route for p in steps[name].parents}

    def _last(self, side: Constraint) -> str | None:
        names = {term.name for term in side.weights}
        return next((name for name in reversed(self.route) if name in names), None)

    def _softly(self, node: Node, values: Values) -> Array:
        assert isinstance(node, Call)
        if node.function == "and":
            return reduce(np.multiply, (self._softly(part, values) for part in node.args))
        if node.function == "or":
            misses = [1 - self._softly(part, values) for part in node.args]
            return np.asarray(1 - reduce(np.multiply, misses))
        test, decoders = Expression.of(node, "the goal"), self.dynamics.decoders
        drawn = [decoders[name] for name in test.parents if values[name].shape[2] > 1]
        is_smooth = all(d.levels is None and not (d.is_whole or d.heaps) for d in drawn)
        if not (drawn and is_smooth and node.function in ("<", "<=", ">", ">=")):
            return Condition(test, 0).holds(values) * 1.0
        left, right = (Expression.of(side, test.text)(values) for side in node.args)
        return _smoothed_step(left - right if node.function[0] == ">" else right - left)


def _smoothed_step(gap: Array) -> Array:
    """About 1 where `gap` (n, K, draws) is positive, and 0 where it is negative or no number."""
    is_number = np.isfinite(gap)
    finite = np.where(is_number, gap, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (finite / finite.std(axis=2, keepdims=True)).clip(-1e6, 1e6)
    step = expit(z * (np.sqrt(gap.shape[2]) / _SMOOTHING))
    step += _TRACE * ((1 + z / (1 + np.abs(z))) / 2 - step)
    return np.where(is_number & ~np.isnan(z), step, gap >= 0)


@dataclass(frozen=True)
class _Room:
    """The values of `name` that meet `sides`, given the `others` in them in raw units."""

    ending: Ending
    name: str
    sides: list[Constraint]
    others: Values
    values: Values

    def admits(self, value: float) -> Array:
        judged = self._with(self.ending.dynamics.decoders[self.name](np.full((1, 1, 1), value)))
        return reduce(np.logical_and, (side.holds(judged) for side in self.sides))

    def limits(self) -> tuple[Array | None, Array | None]:
        dynamics, ends = self.ending.dynamics, {True: list[Array](), False: list[Array]()}
        decoder, at_zero = dynamics.decoders[self.name], self._with(np.zeros((1, 1, 1)))
        for side in self.sides:
            slope = side.weights.get(Term(self.name), 0.0) / self.ending.rounds
            if not slope:  # the side excludes one value, which has no chance
                continue
            outwards = np.sign(slope) * (-1 if side.strict else 1)
            end = side.margin(at_zero) / slope + outwards * _ROUNDING * decoder.column.scale
            # A discrete value is the nearest level to a simulated one, so its limits lie midway.
            if (levels := decoder.levels) is not None:
                middles = np.concatenate([[-np.inf], (levels[1:] + levels[:-1]) / 2, [np.inf]])
                end = middles[np.searchsorted(levels, end)]
            elif decoder.is_whole:
                end = np.floor(end) + 0.5
            ends[slope > 0].append(dynamics.history.standardise(self.name, end))
        return (
            reduce(np.maximum, ends[False]) if ends[False] else None,
            reduce(np.minimum, ends[True]) if ends[True] else None,
        )

    def _with(self, raw: Array) -> dict[str, Array]:
        return self.ending.judged({**self.others, self.name: raw}, self.values)
