"""The order in which a conditional's components are fitted, from one to several."""

from collections.abc import Iterator, Sequence

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.components import Components, Observations
from auf_bench.methods.chain.conditionals.noise import looks_normal
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.kinks import Kink
from auf_bench.methods.chain.regression.model import Style
from auf_bench.methods.chain.regression.selection import Depth

_ROWS_PER_COMPONENT = 30  # for its mean, scale and gate
_GATE_STEPS = 5  # before rows are first shared out again, so that a sharp gate is sharp by then
# Components this many scales apart are peaks. Closer ones would only imitate a skew.
_APART = 3.0
# Sarle's coefficient, (skew² + 1) / kurtosis, is 1/3 for a normal and 1 for two points.
_MAYBE_PEAKED = 0.39


def start_single(inputs: Sequence[Input], rows: Observations, style: Style) -> Components:
    """One component with a constant scale and few terms: a quick first look."""
    single = Components(inputs, rows, style)
    single.fit_mean("curves")
    single.level_scales()
    if single.has_outliers:
        for depth in (None, None, "curves"):
            single.fit_mean(depth)
            single.level_scales()
    return single


def finish_single(single: Components, varying_scale: bool) -> None:
    """Let the scale vary, and refit the mean with the weights that follow."""
    single.fit_mean("kernel")
    single.level_scales()
    single.fit_scale("sheets" if varying_scale else None)
    if single.scale.is_constant and not single.has_outliers:
        return
    for depth in (None, None, None, "kernel"):
        single.fit_scale()
        single.fit_mean(depth)
    single.fit_scale("kernel" if varying_scale else None)
    for _ in range(3):
        single.fit_scale()


def best_mixture(single: Components, changes_shape: bool) -> Components:
    """`single`, or two or three components if the variable has separate peaks, or jumps.

    As a mixture, a jump's two sides keep their own noise, and its place becomes a probability.
    """
    effective = single.mean.effective
    best, best_score = single, single.score(effective)
    for groups in _splits(single, changes_shape):
        count = int(groups.max()) + 1
        if count > best.count + 1:
            break
        shares = 0.02 / count + 0.98 * (groups == np.arange(count)[:, None])
        rough = _fit_mixture(single, shares, single.log_scales - 0.5, ["sheets", "sheets"])
        # Terms that were chosen while rows were still misplaced would stay, so start afresh.
        mixture = rough and _fit_mixture(single, rough.shares, rough.log_scales, ["kernel"])
        if mixture and (score := mixture.score(effective)) > best_score:
            best, best_score = mixture, score
    return best


def jumps(components: Components) -> list[Kink]:
    edges = [term.features for term in components.mean.variances]
    return [edge for edge in edges if isinstance(edge, Kink) and edge.is_jump]


def _splits(single: Components, changes_shape: bool) -> Iterator[Array]:
    """First guesses of each row's component: the sides of a jump, then clusters of residuals."""
    most = min(3, len(single.values) // _ROWS_PER_COMPONENT)
    if (found := jumps(single)) and most > 1 and found[0].gate is None:
        yield (found[0].position(single.mean.points) > 0).astype(int)
    z = np.clip(single.z[0], -5, 5)
    z = (z - z.mean()) / max(z.std(), 1e-9)
    is_peaked = np.mean(z**3) ** 2 + 1 > _MAYBE_PEAKED * np.mean(z**4) and not looks_normal(z)
    if is_peaked or changes_shape:
        yield from (_clusters(z, count) for count in range(2, most + 1))


def _fit_mixture(
    single: Components, shares: Array, log_scales: Array, stages: Sequence[Depth]
) -> Components | None:
    """None if the components run together, or one of them empties."""
    mixture = Components(single.inputs, single.rows, single.style, len(shares))
    mixture.shares, mixture.log_scales = shares, np.broadcast_to(log_scales, shares.shape)
    for _ in range(_GATE_STEPS):
        mixture.fit_gates()
    mixture.fit_mean(stages[0])
    mixture.level_scales()
    for stage in stages:
        previous = -np.inf
        for step in range(12):
            depth: Depth | None = None if step != 2 else "curves" if stage == "curves" else "sheets"
            mixture.fit_scale(depth)
            mixture.fit_gates(depth)
            likelihood = mixture.reassign()
            if mixture.shares.sum(axis=1).min() < 5:
                return None
            mixture.fit_mean(depth)
            if step > 3 and likelihood < previous + 3e-4 * len(single.values):
                break
            previous = likelihood
        if mixture.separation() < _APART:
            return None
    return mixture


def _clusters(z: Array, count: int) -> Array:
    """k-means on a line, started from the quantiles."""
    centres = np.quantile(z, (np.arange(count) + 0.5) / count)
    for _ in range(15):
        groups = np.searchsorted((centres[1:] + centres[:-1]) / 2, z)
        sizes = np.bincount(groups, minlength=count)
        centres = np.where(sizes > 0, np.bincount(groups, z, count) / np.maximum(sizes, 1), centres)
    return groups
