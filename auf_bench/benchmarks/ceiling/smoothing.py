"""The chance of the goal from few draws, smoothed so that a search does not chase single ones."""

from functools import reduce

import numpy as np

from auf_bench.arrays import Array, Values
from auf_bench.problem.conditions import Condition
from auf_bench.problem.expressions import Expression
from auf_bench.problem.goal import Goal
from auf_bench.problem.syntax import Call, Node

_RAMP = 0.8  # its width in standard deviations, which widens a normal margin by under 3%
_SCALE_DRAWS = 32
_TIE = 1e-9
_SLOPE = 1e-6  # of chance per log of the miss: too little to outweigh one draw


def smooth_chance(goal: Goal, values: Values) -> Array:
    """The mean over the last axis of clip(1/2 + m / w, 0, 1), for each draw's margin m.

    Where no draw meets the goal it is a little below 0, and rises as the misses get nearer.
    """
    if not goal:
        return np.ones(())
    margins = [side.margin(values) for side in goal.constraints]
    margins += [_margin(c.expression.tree, values) for c in goal.conditions]
    margins = [np.atleast_1d(np.where(np.isnan(m), -1e30, m)) for m in margins]
    depth = reduce(np.minimum, [margin / _scale(margin) for margin in margins])
    deepest = depth.max(axis=-1, keepdims=True)
    # No wider than the goal itself, or the ramp would count more outside than it leaves out inside.
    met = (0.5 + depth / np.clip(2 * deepest, _TIE, _RAMP)).clip(0, 1)
    if (ties := np.abs(depth) < _TIE).any():
        met = np.where(ties, goal.holds(values), met)
    miss = sum(np.maximum(-margin[..., :_SCALE_DRAWS], 0).mean(axis=-1) for margin in margins)
    return np.asarray(met.mean(axis=-1) - _SLOPE * np.log1p(miss))


def _scale(margin: Array) -> Array:
    spread = margin[..., :_SCALE_DRAWS].clip(-1e29, 1e29).std(axis=-1, keepdims=True)
    return np.where((spread > 0) & (spread < 1e25), spread, 1.0)


def _margin(node: Node, values: Values, sign: float = 1.0) -> Array:
    """By how much a condition holds; negative where it fails."""
    assert isinstance(node, Call)
    if node.function == "not":
        return _margin(node.args[0], values, -sign)
    if node.function in ("and", "or"):
        join = np.minimum if (node.function == "and") == (sign > 0) else np.fmax
        return reduce(join, [_margin(part, values, sign) for part in node.args])
    if node.function in ("==", "!="):
        return sign * (Condition(Expression.of(node, ""), 0).holds(values) - 0.5)
    left, right = (Expression("the goal", side, (), 0)(values) for side in node.args)
    return np.asarray(sign * (left - right if node.function.startswith(">") else right - left))
