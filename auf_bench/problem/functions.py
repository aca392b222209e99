"""Everything that an expression may call: operators, functions and draws."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from auf_bench.arrays import Array

_WHOLE = 2.0**52  # beyond which floats cannot count in ones


@dataclass(frozen=True)
class Function:
    """An element-wise function. A draw also takes, first, a uniform number to invert."""

    apply: Callable[..., Any]
    parameters: tuple[str, ...]
    required: int
    is_draw: bool = False

    @property
    def most(self) -> float:
        """How many arguments it takes at most."""
        return np.inf if "..." in self.parameters else len(self.parameters)


def _plain(apply: Callable[..., Any], *parameters: str) -> Function:
    return Function(apply, parameters, len(parameters))


def _test(apply: Callable[..., Any], *parameters: str) -> Function:
    """A test gives 0 or 1 as a float, so that its results add up as numbers do."""
    return _plain(lambda *args: np.asarray(apply(*args), dtype=float), *parameters)


def _draw(apply: Callable[..., Any], *parameters: str, required: int = 0) -> Function:
    return Function(apply, parameters, required, is_draw=True)


def _non_negative(scale: Any) -> Array:
    """An impossible parameter gives NaN, which sampling reports by the variable's name."""
    return np.where(np.asarray(scale) >= 0, scale, np.nan)


def _normal(u: Array, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return loc + _non_negative(scale) * special.ndtri(u)


def _uniform(u: Array, low: Any = 0.0, high: Any = 1.0) -> Any:
    return low + _non_negative(high - low) * u


def _gamma(u: Array, shape: Any, scale: Any = 1.0) -> Any:
    return _non_negative(scale) * special.gammaincinv(shape, u)


def _bernoulli(u: Array, p: Any) -> Array:
    return np.where((p >= 0) & (p <= 1), u < p, np.nan)


def _laplace(u: Array, loc: Any = 0.0, scale: Any = 1.0) -> Any:
    return loc - _non_negative(scale) * (np.sign(u - 0.5) * np.log1p(-np.abs(2 * u - 1)))


def _truncated_normal(u: Array, mean: Any, sd: Any, low: Any, high: Any) -> Any:
    """Φ⁻¹((1 - u) Φ(a) + u Φ(b)), in logarithms and in the lower tail, where they are precise."""
    a, b = ((end - mean) / _non_negative(sd) for end in (low, high))
    side = np.where(a > -b, -1.0, 1.0)
    below = np.logaddexp(
        np.log1p(-u) + special.log_ndtr(side * a), np.log(u) + special.log_ndtr(side * b)
    )
    drawn = mean + sd * np.where(sd == 0, 0, side * special.ndtri_exp(below))
    return np.where(low <= high, np.clip(drawn, low, high), np.nan)


def _count(u: Array, moments: tuple[Any, Any, Any], cdf: Callable[..., Array], *args: Any) -> Array:
    """The least whole k with cdf(k) >= u, by steps from the Cornish-Fisher guess.

    `moments` are the mean, the variance, and the third central moment over the variance.
    """
    (mean, variance, skew), z = moments, special.ndtri(np.clip(u, 1e-16, 1 - 1e-16))
    guess = mean + np.sqrt(variance) * z + np.minimum(variance, 1) * skew * (z * z - 1) / 6
    counts = np.array(np.maximum(np.rint(guess), 0))
    flat, rest = counts.reshape(-1), [np.broadcast_to(a, counts.shape).ravel() for a in (u, *args)]
    for step in (1, -1):
        moving = np.flatnonzero(flat < _WHOLE)
        while len(moving):
            k, (level, *given) = flat[moving], (a[moving] for a in rest)
            wrong = cdf(k, *given) < level if step > 0 else (k > 0) & (cdf(k - 1, *given) >= level)
            flat[moving := moving[wrong]] += step
    return flat.reshape(counts.shape)


def _poisson(u: Array, mean: Any) -> Array:
    return _count(u, (mean, _non_negative(mean), 1.0), special.pdtr, mean)


def _binomial(u: Array, n: Any, p: Any) -> Array:
    def cdf(k: Array, n: Array, p: Array) -> Array:
        return np.where(k < n, special.betainc(n - k, k + 1, 1 - p), 1.0)

    n = np.where((n >= 0) & (n == np.rint(n)) & (p >= 0) & (p <= 1), n, np.nan)
    return _count(u, (n * p, n * p * (1 - p), 1 - 2 * p), cdf, n, p)


def _choice(u: Array, levels: list[Any], probabilities: list[Any] | None = None) -> Array:
    chances = probabilities or [1 / len(levels)] * len(levels)
    edges = np.cumsum(np.broadcast_arrays(*map(_non_negative, chances)), axis=0)
    if not np.allclose(edges[-1], 1, atol=1e-6):
        raise ArithmeticError("the probabilities of choice must be at least 0 and add up to 1")
    picked = np.broadcast_to(levels[-1], np.broadcast(u, edges[-1], levels[-1]).shape)
    for level, edge in zip(levels[-2::-1], edges[-2::-1], strict=True):
        picked = np.where(u < edge, level, picked)
    return picked


OPERATORS = {
    "+": _plain(np.add, "a", "b"),
    "-": _plain(np.subtract, "a", "b"),
    "*": _plain(np.multiply, "a", "b"),
    "/": _plain(np.divide, "a", "b"),
    "//": _plain(np.floor_divide, "a", "b"),
    "%": _plain(np.mod, "a", "b"),
    "**": _plain(lambda a, b: a**b, "a", "b"),  # `**` has fast paths that np.power lacks
    "<": _test(np.less, "a", "b"),
    "<=": _test(np.less_equal, "a", "b"),
    ">": _test(np.greater, "a", "b"),
    ">=": _test(np.greater_equal, "a", "b"),
    "==": _test(np.equal, "a", "b"),
    "!=": _test(np.not_equal, "a", "b"),
    "and": _test(lambda *args: reduce(np.logical_and, args), "a", "b"),
    "or": _test(lambda *args: reduce(np.logical_or, args), "a", "b"),
    "not": _test(np.logical_not, "a"),
    "list": _plain(lambda *items: list(items)),
}

FUNCTIONS = {
    "sin": _plain(np.sin, "x"),
    "cos": _plain(np.cos, "x"),
    "tanh": _plain(np.tanh, "x"),
    "exp": _plain(np.exp, "x"),
    "log": _plain(np.log, "x"),
    "sqrt": _plain(np.sqrt, "x"),
    "abs": _plain(np.abs, "x"),
    "sigmoid": _plain(special.expit, "x"),
    "floor": _plain(np.floor, "x"),
    "round": _plain(np.rint, "x"),
    "minimum": Function(lambda *args: reduce(np.minimum, args), ("a", "b", "..."), 2),
    "maximum": Function(lambda *args: reduce(np.maximum, args), ("a", "b", "..."), 2),
    "sign": _plain(np.sign, "x"),
    "clip": _plain(np.clip, "x", "low", "high"),
    "where": _plain(np.where, "condition", "if_true", "if_false"),
    "normal": _draw(_normal, "mean", "sd"),
    "uniform": _draw(_uniform, "low", "high"),
    "beta": _draw(lambda u, a, b: special.betaincinv(a, b, u), "a", "b", required=2),
    "gamma": _draw(_gamma, "shape", "scale", required=1),
    "exponential": _draw(lambda u, scale=1.0: -_non_negative(scale) * np.log1p(-u), "scale"),
    "lognormal": _draw(lambda u, *args: np.exp(_normal(u, *args)), "mean", "sigma"),
    "laplace": _draw(_laplace, "mean", "scale"),
    "student_t": _draw(lambda u, df: special.stdtrit(df, u), "df", required=1),
    "truncated_normal": _draw(_truncated_normal, "mean", "sd", "low", "high", required=4),
    "poisson": _draw(_poisson, "mean", required=1),
    "binomial": _draw(_binomial, "n", "p", required=2),
    "bernoulli": _draw(_bernoulli, "p", required=1),
    "choice": _draw(_choice, "[levels]", "[probabilities]", required=1),
}

CALLABLE = OPERATORS | FUNCTIONS
