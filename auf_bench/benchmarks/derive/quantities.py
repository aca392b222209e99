"""A number's score, completed by residuals, a quantile map and rounding, and judged as a whole."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive import quantiles
from auf_bench.benchmarks.derive.mechanisms import Inputs, Quantity, Residuals, Score
from auf_bench.benchmarks.derive.scores import Candidate, Problem, constant
from auf_bench.numerics.seeds import rng_for
from auf_bench.numerics.sobol import even_uniforms

_MAP_DRAWS = 2**17  # their sampling error is below that of the largest table that is fitted
# Above this share of variance, a column's quantiles say more of its parents than of its noise.
_MOSTLY_EXPLAINED = 0.5
# The midpoint rule for the CRPS's integral over probabilities.
_PROBABILITIES = (np.arange(20)[:, None] + 0.5) / 20


@dataclass(frozen=True)
class Rival:
    """A mechanism, each held-out row's CRPS, and the share of variance that its score explains."""

    mechanism: Quantity
    losses: Array
    explained: float


def is_exact(fit: Candidate, target: Array) -> bool:
    return bool(fit.losses.mean() < quantiles.EXACT**2 * target.var())


def without_parents(column: Array) -> Quantity:
    score, residuals = constant(column.mean(), 0), quantiles.normal_residuals(float(column.std()))
    return _mapped(_unmapped({}, score, residuals, column, False), score([]), column)


def fit_quantity(
    inputs: Inputs, column: Array, actual: Array, problem: Problem, fit: Candidate, in_logs: bool
) -> Rival:
    """`actual` is the part of `column` that `problem` has as its target, in its own units.

    A map that is not needed would copy the table's sampling error into the response to the
    parents. Trees shrink their scores, so they need one unless they are exact.
    """
    (score,) = fit.scores
    predicted = np.broadcast_to(score([*problem.features.T]), len(actual))
    residuals = quantiles.fit_residuals(fit.held_out, problem.target, predicted)
    mechanism = _unmapped(inputs, score, residuals, column, in_logs)
    explained = float(1 - fit.losses.mean() / problem.target.var())
    needs_no_map = is_exact(fit, problem.target) or (
        score.kind != "forest"
        and explained > _MOSTLY_EXPLAINED
        and quantiles.could_give(
            mechanism.at(np.resize(predicted, _MAP_DRAWS), _uniforms()), actual
        )
    )
    if not needs_no_map:
        mechanism = _mapped(mechanism, predicted, column)
    return Rival(mechanism, crps(mechanism.at(fit.held_out, _PROBABILITIES), actual), explained)


def crps(predicted: Array, actual: Array) -> Array:
    """(n,): the continuous ranked probability score of quantiles q (probabilities, n).

    CRPS = 2 ∫ (y - q(p)) (p - [y < q(p)]) dp. It is in the variable's units whatever scale was
    fitted, and linear in the error, so a few large rows do not hide a misfit in all the others.
    """
    errors = actual - predicted
    return np.asarray(2 * (errors * (_PROBABILITIES - (errors < 0))).mean(axis=0))


@cache
def _uniforms() -> Array:
    rng = rng_for("map")
    return rng.permutation(even_uniforms(_MAP_DRAWS, 1, rng)[:, 0])


def _unmapped(
    inputs: Inputs, score: Score, residuals: Residuals, column: Array, in_logs: bool
) -> Quantity:
    raw, real = quantiles.identity_map(column)
    return Quantity(
        kind="number",
        inputs=inputs,
        scores=[score],
        residuals=residuals,
        raw=raw.tolist(),
        real=real.tolist(),
        decimals=quantiles.decimals_of(column),
        in_logs=in_logs,
    )


def _mapped(mechanism: Quantity, predicted: Array, column: Array) -> Quantity:
    """With a map onto the column's quantiles, fitted to the scores of the real parents.

    On generated parents it would absorb the graph's errors, and rescale the response to hide them.
    """
    drawn = mechanism.unmapped(np.resize(predicted, _MAP_DRAWS), _uniforms())
    is_line = mechanism.scores[0].kind == "linear" and bool(mechanism.inputs)
    raw, real = quantiles.quantile_map(drawn, column, extrapolate=is_line)
    return Quantity(**{**dict(mechanism), "raw": raw.tolist(), "real": real.tolist()})
