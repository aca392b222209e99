"""The continuous components of a conditional, and the steps of expectation-maximisation.

Every row appears once per component, with the component as one more input. So components share
whatever the evidence does not tell apart, and a single one is just a mean and a scale.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.conditional import (
    Continuous,
    component_input,
    shares_from,
)
from auf_bench.methods.chain.conditionals.gates import Gate
from auf_bench.methods.chain.conditionals.noise import NoiseLaw
from auf_bench.methods.chain.regression.evidence import MIN_NOISE, Moments
from auf_bench.methods.chain.regression.inputs import Input, Warp
from auf_bench.methods.chain.regression.model import Regression, Style
from auf_bench.methods.chain.regression.selection import Depth, learn
from auf_bench.methods.chain.regression.weighting import Sampling

# |normal| has this mean, and this variance relative to its squared mean.
_MEAN_SIZE, _SIZE_VARIANCE = np.sqrt(2 / np.pi), np.pi / 2 - 1
# A residual beyond this many scales counts only as much as one at that distance.
_OUTLYING = 4.0
_COMPONENT_PENALTY = 4.0  # in nats: twice that of a term, since a component brings a noise law


class Observations(NamedTuple):
    """Inputs (columns, n), the variable's values (n,), and what each row counts for."""

    points: Array
    values: Array
    sampling: Sampling


class Components:
    """`count` Gaussian components of `values`. Arrays of shape (count, n) are per component."""

    def __init__(
        self, inputs: Sequence[Input], rows: Observations, style: Style, count: int = 1
    ) -> None:
        points, values, sampling = rows
        self.inputs, self.rows, self.values, self.style = inputs, rows, values, style
        self.count, repeated = count, sampling.repeated(count)
        both, stacked = [*inputs, component_input(count)], self._stacked(points)
        self.mean = Regression(both, stacked, replace(style, known_noise=count > 1), repeated)
        both = [*(replace(item, optional=True) for item in inputs), component_input(count)]
        self.scale = Regression(both, stacked, replace(style, known_noise=count > 1), repeated)
        self.gates = [Gate(inputs, points, style, sampling) for _ in range(count - 1)]
        self.shares = np.ones((count, len(values)))
        self.log_scales, self.residuals = np.zeros((2, *self.shares.shape))

    def fit_mean(self, depth: Depth | None = None) -> None:
        """Refit, and with a `depth` choose the terms too."""
        weights = (self.shares / np.exp(2 * self.log_scales) * _tempered(self.z)).ravel()
        targets = np.tile(self.values, self.count)
        fitted = _step(self.mean, targets, weights, depth)
        # A fit is drawn towards its own row, which makes that residual look too small.
        leverage = np.minimum(self.mean.variance * self.mean.weights / self.mean.noise, 0.9)
        self.residuals = ((targets - fitted) / np.sqrt(1 - leverage)).reshape(self.shares.shape)

    def level_scales(self) -> None:
        """Start each component's scale from a constant."""
        sizes = (self.shares * np.abs(self.residuals)).sum(axis=1) / (
            self.shares.sum(axis=1) + 1e-9
        )
        self.log_scales = np.log(sizes / _MEAN_SIZE + np.sqrt(MIN_NOISE))[:, None] + 0 * self.shares

    def fit_scale(self, depth: Depth | None = None) -> None:
        targets, weights = _scoring_step(self.z, self.log_scales, self.shares)
        fitted = _step(self.scale, targets, weights, depth)
        self.log_scales = np.maximum(fitted, 0.5 * np.log(MIN_NOISE)).reshape(self.shares.shape)

    def fit_gates(self, depth: Depth | None = None) -> None:
        for j, gate in enumerate(self.gates):
            yes, no = self.shares[j], self.shares[j + 1 :].sum(axis=0)
            if depth:
                gate.step(yes, no, times=6)
                gate.learn(yes, no, depth)
            gate.step(yes, no, times=2)

    def reassign(self) -> float:
        """Share each row among the components, and return the log likelihood."""
        joint = _log_joint([gate.logits for gate in self.gates], self.z, self.log_scales)
        total = logsumexp(joint, axis=0)
        self.shares = np.exp(joint - total)
        return float(total @ self.rows.sampling.cases)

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

    @property
    def has_outliers(self) -> bool:
        return bool(np.abs(self.z).max() > 1.5 * _OUTLYING)

    def score(self, effective: float) -> float:
        """An approximation of the log evidence, by which numbers of components are compared."""
        parts = [self.mean, self.scale, *(gate.regression for gate in self.gates)]
        # The residuals are already enlarged by half a nat for each degree of freedom.
        refund = 0.5 * self.mean.posterior.freedom.sum()
        cost = sum(part.cost for part in parts) + _COMPONENT_PENALTY * self.count
        return float(self.reassign() * effective + refund - cost)

    def mean_sums(self, rows: Observations, fitted: Continuous) -> Moments:
        """The mean's sums for further rows, weighted by the fit so far."""
        stacked, z, log_scales, shares = self._placed(rows, fitted)
        weights = (shares / np.exp(2 * log_scales) * _tempered(z)).ravel()
        weighting = self.mean.weighting_of(weights, rows.sampling.repeated(self.count))
        return Moments.of(self.mean.design_at(stacked), np.tile(rows.values, self.count), weighting)

    def scale_sums(self, rows: Observations, fitted: Continuous) -> Moments:
        stacked, z, log_scales, shares = self._placed(rows, fitted)
        targets, weights = _scoring_step(z, log_scales, shares)
        weighting = self.scale.weighting_of(weights, rows.sampling.repeated(self.count))
        return Moments.of(self.scale.design_at(stacked), targets, weighting)

    def laws_of(self, blocks: Iterable[Observations], fitted: Continuous) -> tuple[NoiseLaw, ...]:
        placed = [(self._placed(rows, fitted), rows.sampling.cases) for rows in blocks]
        z, cases = np.hstack([p[1] for p, _ in placed]), np.hstack([p[3] * c for p, c in placed])
        return tuple(
            NoiseLaw.fit(*pair, self.mean.effective) for pair in zip(z, cases, strict=True)
        )

    def _placed(self, rows: Observations, fitted: Continuous) -> tuple[Array, Array, Array, Array]:
        """Further rows' inputs by component, and their scaled residuals, log scales and shares."""
        stacked, shape = self._stacked(rows.points), (self.count, len(rows.values))
        log_scales = np.clip(fitted.log_scale.at(stacked), *fitted.log_scale_range).reshape(shape)
        z = (rows.values - fitted.mean.at(stacked).reshape(shape)) / np.exp(log_scales)
        gates = [gate.regression for gate in self.gates]
        logits = [gate.posterior.mean @ gate.design_at(rows.points) for gate in gates]
        joint = _log_joint(logits, z, log_scales)
        return stacked, z, log_scales, softmax(joint, axis=0)

    def result(self, warp: Warp | None) -> Continuous:
        seen = self.log_scales[self.shares >= 0.5 / self.count]
        cases, effective = self.shares * self.rows.sampling.cases, self.mean.effective
        laws = tuple(NoiseLaw.fit(*pair, effective) for pair in zip(self.z, cases, strict=True))
        limits = (float(seen.min()) - 0.3, float(seen.max()) + 0.7)
        return Continuous(self.mean.surface(), self.scale.surface(), limits, laws, warp)

    def _stacked(self, points: Array) -> Array:
        which = np.repeat(np.arange(self.count), points.shape[1])
        return np.vstack([np.tile(points, self.count), *component_input(self.count).columns(which)])


def _step(regression: Regression, targets: Array, weights: Array, depth: Depth | None) -> Array:
    return (
        learn(regression, targets, weights, depth) if depth else regression.fit(targets, weights, 1)
    )


def _scoring_step(z: Array, log_scales: Array, shares: Array) -> tuple[Array, Array]:
    """Targets and weights of Fisher scoring for log E|residual|: log s + |z| / E|z| - 1."""
    ratio = np.minimum(np.abs(z), 2 * _OUTLYING) / _MEAN_SIZE
    return (log_scales + ratio - 1).ravel(), shares.ravel() / _SIZE_VARIANCE


def _tempered(z: Array) -> Array:
    return np.asarray((_OUTLYING / np.maximum(np.abs(z), _OUTLYING)) ** 2)


def _log_joint(gates: Sequence[Array], z: Array, log_scales: Array) -> Array:
    """Log densities by component, with tails that outliers cannot make arbitrarily small."""
    shares = np.array(np.broadcast_arrays(*shares_from(gates), z[0])[:-1])
    distance = np.minimum(z**2, _OUTLYING**2) / 2 - _OUTLYING**2 / 2 * np.log(_tempered(z))
    return np.asarray(np.log(shares + 1e-300) - distance - log_scales)
