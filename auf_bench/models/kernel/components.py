"""Fitting the continuous components of a conditional, by expectation-maximisation.

Every row appears once per component, with the component as one more input. So components share
whatever the evidence does not tell apart, and a single one is just a mean and a scale.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from auf_bench.arrays import Array
from auf_bench.models.kernel.conditional import Continuous, component_input, shares_from
from auf_bench.models.kernel.gates import Gate
from auf_bench.models.kernel.inputs import Input, Warp
from auf_bench.models.kernel.noise import NoiseLaw
from auf_bench.models.kernel.regression import Regression, Style
from auf_bench.numerics.evidence import MIN_NOISE, Moments

# |normal| has this mean, and this variance relative to its squared mean.
_MEAN_SIZE, _SIZE_VARIANCE = np.sqrt(2 / np.pi), np.pi / 2 - 1
# A residual beyond this many scales counts only as much as one at that distance.
_OUTLYING = 4.0
_ROWS_PER_COMPONENT = 60
_PRICE_OF_COMPONENT = 4.0
# Components this many scales apart are peaks. Closer ones would only imitate a skew.
_APART = 3.0


class Components:
    """`count` Gaussian components of `values`. Arrays of shape (count, n) are per component."""

    def __init__(
        self, inputs: Sequence[Input], points: Array, values: Array, style: Style, count: int = 1
    ) -> None:
        self.inputs, self.points, self.values, self.style = inputs, points, values, style
        self.count = count
        both, stacked = [*inputs, component_input(count)], self._stacked(points)
        self.mean = Regression(both, stacked, replace(style, known_noise=count > 1))
        both = [*(replace(item, optional=True) for item in inputs), component_input(count)]
        self.scale = Regression(both, stacked, replace(style, known_noise=count > 1))
        self.gates = [
            Gate(inputs, points, replace(style, standing=False)) for _ in range(count - 1)
        ]
        self.shares = np.ones((count, len(values)))
        self.log_scales = np.zeros_like(self.shares)

    def fit_mean(self, learn: bool = False, with_kernel: bool = False, first: bool = False) -> None:
        weights = self.shares / np.exp(2 * self.log_scales)
        if not first:
            weights = weights * _tempered(self.z)
        targets, weights = np.tile(self.values, self.count), weights.ravel()
        fitted = (
            self.mean.learn(targets, weights, with_kernel)
            if learn
            else self.mean.fit(targets, weights, 1)
        )
        # A fit is drawn towards its own row, which makes that residual look too small.
        leverage = np.minimum(self.mean.variance * weights / self.mean.noise, 0.9)
        self.residuals = ((targets - fitted) / np.sqrt(1 - leverage)).reshape(self.shares.shape)

    def level_scales(self) -> None:
        """Start each component's scale from a constant."""
        sizes = (self.shares * np.abs(self.residuals)).sum(axis=1) / (
            self.shares.sum(axis=1) + 1e-9
        )
        self.log_scales = np.log(sizes / _MEAN_SIZE + np.sqrt(MIN_NOISE))[:, None] + 0 * self.shares

    def fit_scale(self, learn: bool = False, with_kernel: bool = False) -> None:
        """A scoring step of a log-link regression of the residuals' sizes."""
        ratio = np.minimum(np.abs(self.z), 2 * _OUTLYING) / _MEAN_SIZE
        targets, weights = (
            (self.log_scales + ratio - 1).ravel(),
            self.shares.ravel() / _SIZE_VARIANCE,
        )
        fitted = (
            self.scale.learn(targets, weights, with_kernel)
            if learn
            else self.scale.fit(targets, weights, 1)
        )
        self.log_scales = np.maximum(fitted, 0.5 * np.log(MIN_NOISE)).reshape(self.shares.shape)

    def fit_gates(self, learn: bool = False) -> None:
        for j, gate in enumerate(self.gates):
            yes, no = self.shares[j], self.shares[j + 1 :].sum(axis=0)
            if learn:
                gate.learn(yes, no, with_kernel=False)
            gate.step(yes, no, times=2)

    def reassign(self) -> float:
        """Share each row among the components, and return the log likelihood."""
        joint = _log_joint([gate.logits for gate in self.gates], self.z, self.log_scales)
        total = logsumexp(joint, axis=0)
        self.shares = np.exp(joint - total)
        return float(total.sum())

    @property
    def z(self) -> Array:
        return np.asarray(self.residuals / np.exp(self.log_scales))

    def separation(self) -> float:
        """Ashman's D of the closest two components, where they are far apart (upper quartile)."""
        variances = np.exp(2 * self.log_scales)
        gaps = [
            np.abs(self.residuals[i] - self.residuals[j])
            / np.sqrt((variances[i] + variances[j]) / 2)
            for i, j in combinations(range(self.count), 2)
        ]
        return float(np.quantile(gaps, 0.75, axis=1).min())

    def score(self) -> float:
        """An approximation of the log evidence, by which numbers of components are compared."""
        parts = [self.mean, self.scale, *(gate.regression for gate in self.gates)]
        # The residuals are already enlarged by half a nat for each degree of freedom.
        refund = 0.5 * self.mean.posterior.freedom.sum()
        cost = sum(part.cost for part in parts) + _PRICE_OF_COMPONENT * self.count
        return float(self.reassign() + refund - cost)

    def moments_at(self, points: Array, values: Array, fitted: Continuous) -> Moments:
        """The mean's sums for further rows, weighted by the fit so far."""
        stacked, shape = self._stacked(points), (self.count, len(values))
        log_scales = np.clip(fitted.log_scale.at(stacked), *fitted.log_scale_range).reshape(shape)
        design = self.mean.design_at(stacked)
        z = (values - (self.mean.posterior.mean @ design).reshape(shape)) / np.exp(log_scales)
        gates = [
            gate.regression.posterior.mean @ gate.regression.design_at(points)
            for gate in self.gates
        ]
        joint = _log_joint(gates, z, log_scales)
        weights = np.exp(joint - logsumexp(joint, axis=0) - 2 * log_scales) * _tempered(z)
        return Moments.of(design, np.tile(values, self.count), weights.ravel())

    def result(self, warp: Warp | None) -> Continuous:
        seen = self.log_scales[self.shares >= 0.5 / self.count]
        laws = tuple(NoiseLaw.fit(z, shares) for z, shares in zip(self.z, self.shares, strict=True))
        limits = (float(seen.min()) - 0.3, float(seen.max()) + 0.7)
        return Continuous(self.mean.surface(), self.scale.surface(), limits, laws, warp)

    def _stacked(self, points: Array) -> Array:
        which = np.repeat(np.arange(self.count), points.shape[1])
        return np.vstack([np.tile(points, self.count), *component_input(self.count).columns(which)])


def _tempered(z: Array) -> Array:
    return np.asarray((_OUTLYING / np.maximum(np.abs(z), _OUTLYING)) ** 2)


def _log_joint(gates: Sequence[Array], z: Array, log_scales: Array) -> Array:
    """Log densities by component, with tails that outliers cannot make arbitrarily small."""
    shares = np.array(np.broadcast_arrays(*shares_from(gates), z[0])[:-1])
    distance = np.minimum(z**2, _OUTLYING**2) / 2 - _OUTLYING**2 / 2 * np.log(_tempered(z))
    return np.asarray(np.log(shares + 1e-300) - distance - log_scales)


def start_single(inputs: Sequence[Input], points: Array, values: Array, style: Style) -> Components:
    """One component with a constant scale and no kernel on all inputs: a quick first look."""
    single = Components(inputs, points, values, style)
    single.fit_mean(learn=True, first=True)
    single.level_scales()
    if _tempered(single.z).min() < 0.5:
        for learn in (False, False, True):
            single.fit_mean(learn)
            single.level_scales()
    return single


def finish_single(single: Components, varying_scale: bool) -> None:
    """Let the scale vary, and refit the mean with the weights that follow."""
    single.fit_mean(learn=True, with_kernel=True)
    single.level_scales()
    single.fit_scale(learn=varying_scale)
    if single.scale.is_constant and _tempered(single.z).min() > 0.5:
        return
    for last in (False, True):
        for _ in range(3):
            single.fit_scale()
        single.fit_mean(learn=True, with_kernel=last)
        single.fit_scale(learn=varying_scale, with_kernel=last)
    for _ in range(3):
        single.fit_scale()


def best_mixture(single: Components) -> Components:
    """`single`, or two or three components if the variable has separate peaks."""
    best, best_score = single, single.score()
    for count in range(2, min(3, len(single.values) // _ROWS_PER_COMPONENT) + 1):
        groups = _clusters(single.z[0], count)
        shares = 0.02 / count + 0.98 * (groups == np.arange(count)[:, None])
        rough = _fit_mixture(single, shares, single.log_scales - 0.5, with_kernel=False)
        # Terms that were chosen while rows were still misplaced would stay, so start afresh.
        mixture = rough and _fit_mixture(single, rough.shares, rough.log_scales, with_kernel=True)
        if mixture is None or (score := mixture.score()) < best_score:
            break
        best, best_score = mixture, score
    return best


def _fit_mixture(
    single: Components, shares: Array, log_scales: Array, with_kernel: bool
) -> Components | None:
    """None if the components run together, or one of them empties."""
    mixture = Components(single.inputs, single.points, single.values, single.style, len(shares))
    mixture.shares, mixture.log_scales = shares, np.broadcast_to(log_scales, shares.shape)
    mixture.fit_mean(learn=True, with_kernel=with_kernel, first=True)
    mixture.level_scales()
    for _ in range(1 if with_kernel else 3):
        previous = -np.inf
        for step in range(12):
            mixture.fit_scale(learn=step == 2)
            mixture.fit_gates(learn=step == 2)
            likelihood = mixture.reassign()
            if mixture.shares.sum(axis=1).min() < 5:
                return None
            mixture.fit_mean(learn=step == 2)
            if step > 3 and likelihood < previous + 3e-4 * len(single.values):
                break
            previous = likelihood
        if mixture.separation() < _APART:
            return None
    return mixture


def _clusters(z: Array, count: int) -> Array:
    """k-means on a line, started from the quantiles."""
    z = np.clip(z, -_OUTLYING, _OUTLYING)
    centres = np.quantile(z, (np.arange(count) + 0.5) / count)
    for _ in range(15):
        groups = np.searchsorted((centres[1:] + centres[:-1]) / 2, z)
        sizes = np.bincount(groups, minlength=count)
        centres = np.where(sizes > 0, np.bincount(groups, z, count) / np.maximum(sizes, 1), centres)
    return groups
