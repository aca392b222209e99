"""Distributions as means of groups of sorted values, so that no single row's value is kept."""

import math

import numpy as np
from scipy.special import chdtrc, ndtr, ndtri

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive.mechanisms import NORMAL_REACH, Residuals

SMALLEST_GROUP = 5  # the usual least cell size in disclosure control
_HEAP_SHARE = 0.002  # so that a map has at most 500 heaps
_GROUP_EDGES = ndtr(np.linspace(-NORMAL_REACH, NORMAL_REACH, 129))
_NORMAL_SCORES = np.linspace(-NORMAL_REACH, NORMAL_REACH, 25)
_MOST_STRATA = 20
_SMALLEST_STRATUM = 2 * SMALLEST_GROUP  # two groups, the fewest that show a spread
# With residuals below this share of its spread, a variable counts as a function of its parents:
# they then move no quantile by as much as a histogram shows.
EXACT = 0.01
# The usual 1% level. A false alarm costs only the sampling error of a quantile map.
_SIGNIFICANCE = 0.01
_MOST_DECIMALS = 6
# How far the map runs on past the data, in multiples of their range.
_FAR = 1000


def knots(values: Array) -> tuple[Array, Array]:
    """Points (probability, value) on the quantile function.

    A heap, such as a top-code, is a flat stretch between two knots. Other values are pooled, more
    finely in the tails, and give the mean of at least SMALLEST_GROUP rows.
    """
    n = len(values)
    distinct, counts, before, is_heap = _tally(values)
    points = []
    for start, end in _groups(before, is_heap):
        low, high = before[start] / n, before[end] / n
        if is_heap[start]:
            points += [(low, distinct[start]), (high, distinct[start])]
        else:
            mean = np.average(distinct[start:end], weights=counts[start:end])
            points.append(((low + high) / 2, np.clip(mean, distinct[start], distinct[end - 1])))
    probabilities, quantiles = np.array(points).T
    return probabilities, quantiles


def _tally(values: Array) -> tuple[Array, Array, Array, Array]:
    """The distinct values, their counts, the rows before each, and which are heaps."""
    distinct, counts = np.unique(values, return_counts=True)
    is_heap = counts >= max(SMALLEST_GROUP, _HEAP_SHARE * len(values))
    return distinct, counts, np.append(0, np.cumsum(counts)), is_heap


def _groups(before: Array, is_heap: Array) -> list[tuple[int, int]]:
    """Ranges of distinct values. A few stray rows next to heaps belong to none."""
    heaps = np.flatnonzero(is_heap)
    bounds = {*heaps, *(heaps + 1), len(is_heap)}
    groups: list[tuple[int, int]] = []
    start = 0
    for end in sorted({*np.searchsorted(before, _GROUP_EDGES * before[-1]), *bounds}):
        if before[end] - before[start] >= SMALLEST_GROUP:
            groups.append((start, end))
        elif end not in bounds:
            continue
        elif groups and not is_heap[groups[-1][0]]:
            groups[-1] = (groups[-1][0], end)
        start = end
    return groups


def tidy(numbers: Array, spread: float) -> Array:
    """Round to about a hundred-thousandth of `spread`, which keeps files short."""
    if not spread:
        return numbers
    decimals = 5 - math.floor(math.log10(spread))
    return np.array([round(number, decimals) for number in numbers.tolist()])


def decimals_of(values: Array) -> int | None:
    """The number of decimals to which the values were recorded, if they were rounded."""
    return next(
        (d for d in range(_MOST_DECIMALS + 1) if np.array_equal(values.round(d), values)), None
    )


def normal_residuals(spread: float) -> Residuals:
    return Residuals(centres=[0.0], quantiles=[[-NORMAL_REACH * spread, NORMAL_REACH * spread]])


def fit_residuals(predicted: Array, values: Array, scores: Array) -> Residuals:
    """The quantiles of the held-out residuals, within equal strata of the predictions.

    If the final `scores` take few values, as with categorical parents, each is its own stratum.
    """
    centres, counts = np.unique(scores, return_counts=True)
    if 1 < len(centres) <= _MOST_STRATA and counts.min() >= _SMALLEST_STRATUM:
        strata = [np.flatnonzero(scores == centre) for centre in centres]
    else:
        count = int(np.clip(round(math.sqrt(len(values)) / 9), 1, _MOST_STRATA))
        strata = np.array_split(np.argsort(predicted, kind="stable"), count)
        centres = np.sort([predicted[rows].mean() for rows in strata])
    residuals = values - predicted
    spread = float(min(values.std(), residuals.std() / EXACT))
    return Residuals(
        centres=tidy(centres, spread).tolist(),
        quantiles=[tidy(_on_normal_scores(residuals[rows]), spread).tolist() for rows in strata],
    )


def _on_normal_scores(residuals: Array) -> Array:
    """Quantiles at fixed normal scores, with normal tails beyond the outermost groups."""
    probabilities, quantiles = knots(residuals)
    scores = np.clip(ndtri(probabilities), -NORMAL_REACH, NORMAL_REACH)
    beyond = _NORMAL_SCORES - np.clip(_NORMAL_SCORES, scores[0], scores[-1])
    inner = np.interp(_NORMAL_SCORES, scores, quantiles)
    return np.maximum.accumulate(inner + beyond * residuals.std())


def could_give(drawn: Array, real: Array) -> bool:
    """Whether `real` passes for a sample from the distribution of the many values `drawn`.

    G = 2 Σ observed × log(observed / expected) over k bins is tested against χ²(k - 1). The bins
    are the groups of `knots`, and a heap's bin holds that one value.
    """
    distinct, _, before, is_heap = _tally(real)
    starts = np.array([start for start, _ in _groups(before, is_heap)])[1:]
    heaps = distinct[is_heap]
    edges = np.unique([*distinct[starts], *heaps, *np.nextafter(heaps, np.inf)])
    observed, expected = (
        np.diff(np.sort(x).searchsorted([-np.inf, *edges, np.inf])) for x in (real, drawn)
    )
    seen = observed > 0
    expected = np.maximum(expected[seen], 0.5) * len(real) / len(drawn)
    statistic = 2 * observed[seen] @ np.log(observed[seen] / expected)
    return bool(chdtrc(max(seen.sum() - 1, 1), max(statistic, 0)) > _SIGNIFICANCE)


def quantile_map(raw: Array, real: Array, extrapolate: bool) -> tuple[Array, Array]:
    """The knots of a rising map that gives the sample `raw` the distribution of `real`.

    Unless it is to `extrapolate`, it ends one gap past the outermost knots, which is about where
    the real extremes lie.
    """
    probabilities, ys = knots(real)
    xs = np.quantile(raw, probabilities)
    if len(xs) > 1:
        lowest, highest = _limits(real)
        if not extrapolate:
            lowest, highest = max(lowest, 2 * ys[0] - ys[1]), min(highest, 2 * ys[-1] - ys[-2])
        left = _tail(-xs[1::-1], -ys[1::-1], -raw.min(), -lowest)
        right = _tail(xs[-2:], ys[-2:], raw.max(), highest)
        xs, ys = np.hstack([-left[:, ::-1], [xs, ys], right])
    spread = float(real.std())
    is_heap = np.append(ys[1:] == ys[:-1], False) | np.append(False, ys[1:] == ys[:-1])
    return tidy(xs, spread), np.maximum.accumulate(np.where(is_heap, ys, tidy(ys, spread))) + 0.0


def identity_map(real: Array) -> tuple[Array, Array]:
    """A map that changes nothing within the variable's limits."""
    limits = np.array(_limits(real))
    return limits, limits


def _limits(real: Array) -> tuple[float, float]:
    """A variable that is never negative stays so, and a fraction stays one."""
    far = float(f"{_FAR * np.abs(real).max():.0e}")
    lowest, highest = real.min(), real.max()
    return 0.0 if lowest >= 0 else -far, 1.0 if lowest >= 0 and highest <= 1 else far


def _tail(xs: Array, ys: Array, last: float, limit: float) -> Array:
    """(2, 2) knots past the last two: their slope up to `last`, then slope 1. A heap ends it."""
    slope = (ys[1] - ys[0]) / (xs[1] - xs[0]) if xs[1] > xs[0] else 0.0
    top = min(ys[1] + slope * (last - xs[1]), limit)
    room = limit - top if slope else 0.0
    return np.array([[last, last + room], [top, top + room]])
