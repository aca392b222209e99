"""How well some candidate parents explain one variable: a penalised likelihood, row by row.

    value = mean(parents) + scale(parents) × noise

Such a model can seldom be turned round, unless it is linear with normal noise (Hoyer et al., 2009;
Immer et al., 2023). There the two directions tie. A change of units adds the same constant under
every graph, so neither units nor variances count. Discrete values get logistic gates.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import expit, log_expit

from auf_bench.arrays import Array
from auf_bench.methods.chain.conditionals.fitting import find_atoms
from auf_bench.methods.chain.regression.inputs import Warp
from auf_bench.methods.chain.structure.basis import LEAST_VARIANCE, WARP_GAIN, Stepwise, TermBank
from auf_bench.methods.chain.structure.censoring import (
    heaped_ends,
    latent_bounds,
    truncated_moments,
)
from auf_bench.methods.chain.structure.density import dequantised, log_density

_MOST_GATES = 6  # rarer levels count as one
_NEWTON_STEPS, _EM_STEPS = 6, 12
_LOG_SCALE_LIMIT = 3.0  # to either side of the mean, so that no few rows get a scale of zero
_LINK_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)  # quantiles of the fitted mean


@dataclass(frozen=True)
class Likelihood:
    """`rows` has each row's log-likelihood, times its weight."""

    terms: frozenset[int]
    rows: Array
    penalty: float

    @cached_property
    def score(self) -> float:
        return float(self.rows.sum() - self.penalty)

    def __add__(self, other: "Likelihood") -> "Likelihood":
        return Likelihood(
            self.terms | other.terms, self.rows + other.rows, self.penalty + other.penalty
        )


class _Response:
    """Values to be explained in the rows that have weight."""

    def __init__(self, basis: TermBank, values: Array, weights: Array) -> None:
        self.basis, self.values, self.weights = basis, values, weights
        self.stepwise = Stepwise(basis, weights)
        self.moments = self.stepwise.moments(values)

    def _fit(self, terms: tuple[int, ...], logs: Array, penalty: float = 0.0) -> Likelihood:
        penalty += self.basis.penalties[list(terms)].sum()
        return Likelihood(frozenset(terms), self.weights * logs, penalty)

    def _solve(self, design: Array, targets: Array, precisions: Array | float = 1.0) -> Array:
        """The fitted values of weighted least squares."""
        weighted = design.T * (self.weights * precisions)
        gram = weighted @ design + 1e-9 * np.eye(design.shape[1])
        return np.asarray(design @ np.linalg.solve(gram, weighted @ targets))


class _Linked(_Response, ABC):
    """A response that a link bends. Its terms are chosen by least squares all the same."""

    def __init__(self, basis: TermBank, values: Array, weights: Array) -> None:
        super().__init__(basis, values, weights)
        self._fitted = cache(self._with_terms)

    def fit(self, offered: Array) -> Likelihood:
        """Slopes are also tried alone, since least squares takes the link for a curve."""
        slopes = offered[offered < self.basis.n_slopes]
        fits = (self._fitted(self.stepwise.select(self.moments, own)) for own in (slopes, offered))
        return max(fits, key=lambda fit: fit.score)

    @abstractmethod
    def _with_terms(self, terms: tuple[int, ...]) -> Likelihood: ...


class Censored(_Linked):
    """A normal variable that is known only to lie within `bounds`, fitted by EM."""

    def __init__(
        self, basis: TermBank, values: Array, weights: Array, bounds: tuple[Array, Array]
    ) -> None:
        super().__init__(basis, values, weights)
        self.hidden = bounds[0] < bounds[1]
        self.bounds = [end[self.hidden] for end in bounds]

    def _with_terms(self, terms: tuple[int, ...]) -> Likelihood:
        design, hidden = self.basis.design(terms), self.hidden
        latent, spread = self.values.copy(), np.zeros(len(hidden))
        for _ in range(_EM_STEPS):
            mean = self._solve(design, latent)
            scale = np.sqrt(((latent - mean) ** 2 + spread) @ self.stepwise.shares + LEAST_VARIANCE)
            low, high = ((end - mean[hidden]) / scale for end in self.bounds)
            masses, shifts, variances = truncated_moments(low, high)
            latent[hidden], spread[hidden] = mean[hidden] + scale * shifts, scale**2 * variances
        logs = -(((latent - mean) / scale) ** 2 + np.log(2 * np.pi)) / 2 - np.log(scale)
        logs[hidden] = masses
        return self._fit(terms, logs)


class YesOrNo(_Linked):
    """A logistic regression."""

    def _with_terms(self, terms: tuple[int, ...]) -> Likelihood:
        design, logits = self.basis.design(terms), np.zeros(len(self.values))
        for _ in range(_NEWTON_STEPS):
            chances = expit(logits)
            precisions = np.maximum(chances * (1 - chances), 1e-4)
            logits = self._solve(design, logits + (self.values - chances) / precisions, precisions)
        return self._fit(terms, log_expit(logits * (2 * self.values - 1)))


class LocationScale(_Response):
    """A continuous value, on the scale of `warp` if there is one."""

    def __init__(self, basis: TermBank, values: Array, weights: Array, warp: Warp | None) -> None:
        super().__init__(basis, warp(values) if warp else values, weights)
        self.log_slope = warp.log_slope(values) if warp else 0.0
        spread = dequantised(values)
        self.jitter = (warp(spread) if warp else spread) - self.values
        self.parameter = np.log(weights.sum() + 1) / 2  # BIC's penalty for one
        self.own_penalty = 2 * self.parameter * bool(warp)
        self._means: dict[tuple[int, ...], tuple[Array, float, tuple[Array, float]]] = {}
        self._fits: dict[object, Likelihood] = {}

    def fit(self, offered: Array) -> Likelihood:
        """With a constant scale or a changing one, whichever scores higher."""
        mean = self.stepwise.select(self.moments, offered)
        if mean not in self._means:
            residuals, penalty = self._residuals(mean)
            self._means[mean] = residuals, penalty, self.stepwise.moments(np.abs(residuals))
        residuals, penalty, sizes = self._means[mean]
        scales = dict.fromkeys([(), self.stepwise.select(sizes, offered)])
        for scale in (scale for scale in scales if (mean, scale) not in self._fits):
            log_scale = self._log_scale(np.abs(residuals), scale)
            logs, noise_penalty = self._noise(residuals, np.exp(log_scale))
            self._fits[mean, scale] = self._fit(
                (*mean, *scale),
                logs + self.log_slope,
                penalty + noise_penalty + self.own_penalty,
            )
        return max((self._fits[mean, scale] for scale in scales), key=lambda fit: fit.score)

    def _residuals(self, terms: tuple[int, ...]) -> tuple[Array, float]:
        """With a curve along the fitted mean if that pays, as for a sigmoid of several causes."""
        fitted = self._solve(design := self.basis.design(terms), self.values)
        if len(terms) < 2:
            return self.values - fitted, 0.0
        index = (fitted - fitted.mean()) / fitted.std()
        link = np.tanh(index[:, None] - np.quantile(index, _LINK_KNOTS))
        plain, curved = self.values - fitted, self.values
        curved = curved - self._solve(np.hstack([design, link]), self.values)
        before, after = (r**2 @ self.stepwise.shares + LEAST_VARIANCE for r in (plain, curved))
        penalty = len(_LINK_KNOTS) * self.parameter
        pays = self.stepwise.n / 2 * np.log(before / after) > penalty
        return (curved, penalty) if pays else (plain, 0.0)

    def _log_scale(self, sizes: Array, terms: tuple[int, ...]) -> Array:
        """Fisher scoring of E|residual| = exp(terms), which outliers sway less than squares."""
        logs, design = np.zeros(len(sizes)), self.basis.design(terms)
        sizes = sizes / (sizes @ self.stepwise.shares + LEAST_VARIANCE)
        for _ in range(_NEWTON_STEPS if terms else 0):
            logs += self._solve(design, sizes / np.exp(logs) - 1).clip(-1, 1)
            logs = logs.clip(-_LOG_SCALE_LIMIT, _LOG_SCALE_LIMIT)
        return logs

    def _noise(self, residuals: Array, scales: Array) -> tuple[Array, float]:
        """The log density, normal unless the noise's own shape pays for one more parameter."""

        def standardised(values: Array) -> tuple[Array, Array]:
            own = scales * np.sqrt((values / scales) ** 2 @ self.stepwise.shares + LEAST_VARIANCE)
            return values / own, np.log(own)

        noise, log_scale = standardised(residuals)
        normal = -(noise**2 + np.log(2 * np.pi)) / 2 - log_scale
        noise, log_scale = standardised(residuals + self.jitter)
        shaped = log_density(noise, self.weights) - log_scale
        pays = (shaped - normal) @ self.weights > self.parameter
        return (shaped, self.parameter) if pays else (normal, 0.0)


class ChildModel:
    """A gate for each value with probability of its own, and a body for the rest; or else one
    censored variable, which does not pay for its parents again at each gate."""

    def __init__(self, basis: TermBank, values: Array, categorical: bool, weights: Array) -> None:
        atoms, only_atoms = find_atoms(values, categorical)
        wider = np.union1d(atoms, heaped_ends(values))
        atoms = wider if len(np.setdiff1d(values, wider)) > 2 else atoms
        bounds = (
            None if categorical or len(atoms) > _MOST_GATES + 1 else latent_bounds(values, atoms)
        )
        self.censored = [] if bounds is None else [Censored(basis, values, weights, bounds)]
        self.gates, self.nothing = [], Likelihood(frozenset(), np.zeros(len(values)), 0.0)
        for atom in (atoms[:-1] if only_atoms else atoms)[:_MOST_GATES]:
            self.gates.append(YesOrNo(basis, 1.0 * (values == atom), weights))
            weights = weights * (values != atom)
        warps = [] if only_atoms else [None, Warp.fit(values[weights > 0], WARP_GAIN)]
        self.bodies = [LocationScale(basis, values, weights, warp) for warp in dict.fromkeys(warps)]

    def fit(self, offered: Array) -> Likelihood:
        """The best that is found with the `offered` terms."""
        bodies = (body.fit(offered) for body in self.bodies)
        best = max(bodies, key=lambda fit: fit.score, default=self.nothing)
        gated = sum((gate.fit(offered) for gate in self.gates), best)
        return max([gated, *(own.fit(offered) for own in self.censored)], key=lambda fit: fit.score)
