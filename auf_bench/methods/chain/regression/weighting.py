"""How much each row tells a regression, when rows have weights and share their luck in groups.

Errors have the covariance noise × Σ, with Σ = (1 - ρ) diag(1 / w) + (ρ / w̄) 11ᵀ within a group:
a random intercept with the intraclass correlation ρ, for its typical weight w̄ = Σw² / Σw.
Least squares on whitened rows is then generalised least squares. So an input that varies within
groups is learnt from all rows, and one that does not from as many as there are groups.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from auf_bench.arrays import Array

# 0, and from .002 to .99 evenly in the logit.
_CORRELATIONS = np.concatenate([[0], 1 / (1 + np.exp(-np.linspace(-6, 4.5, 43)))])


@dataclass(frozen=True)
class Sampling:
    """The number of `cases` that each row counts for, and its group if rows have groups."""

    cases: Array
    groups: Array | None = None

    def take(self, rows: Array) -> "Sampling":
        return Sampling(self.cases[rows], None if self.groups is None else self.groups[rows])

    def repeated(self, times: int) -> "Sampling":
        return self.take(np.tile(np.arange(len(self.cases)), times))

    @cached_property
    def codes(self) -> Array:
        """Each row's group, numbered from 0."""
        rows = np.arange(len(self.cases))
        return rows if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def members(self) -> sparse.csr_array:
        """(groups, n): 1 where a row is in a group."""
        n = len(self.cases)
        return sparse.csr_array((np.ones(n), (self.codes, np.arange(n))))

    def effective(self, correlation: float) -> float:
        """What the average row is worth for estimating a mean: Kish's 1 / (1 + (m - 1) ρ)."""
        sizes = self.members.sum(axis=1) @ self.members if correlation else 1
        return float(np.mean(self.cases / (1 + (sizes - 1) * correlation)))


@dataclass(frozen=True)
class Weighting:
    """`weights` are precisions times cases. `repeats` is the share of copies within groups."""

    weights: Array
    sampling: Sampling
    correlation: float = 0.0
    repeats: float = 0.0

    @property
    def count(self) -> float:
        """The degrees of freedom that the rows bring."""
        groups, n = self.sampling.members.shape if self.repeats else (1, 1)
        return float(self.sampling.cases.sum() * (1 - self.repeats * (1 - groups / n)))

    @property
    def log_determinant(self) -> float:
        """log det Σ, less its value at ρ = 0."""
        if not self.correlation:
            return 0.0
        between = np.log1p(self._sizes * self.correlation / (1 - self.correlation)).sum()
        return float(
            between * self.sampling.cases.mean() + self.count * np.log1p(-self.correlation)
        )

    def whiten(self, matrix: Array) -> Array:
        """(..., n) times a root of Σ⁻¹."""
        return self._demeaned(matrix, 0.5)

    def solve(self, matrix: Array) -> Array:
        """(..., n) times Σ⁻¹."""
        return self._demeaned(matrix, 1.0)

    def _demeaned(self, matrix: Array, power: float) -> Array:
        """Each row loses a share of its group's weighted mean, and is then weighted."""
        if rho := self.correlation:
            members = self.sampling.members
            share = 1 - (1 + self._sizes * rho / (1 - rho)) ** -power
            means = self.totals(matrix) * share / (members @ self.weights + 1e-300)
            matrix = matrix - means.take(self.sampling.codes, axis=-1)
        return np.asarray(matrix * (self.weights / (1 - rho)) ** power)

    def totals(self, matrix: Array) -> Array:
        """(..., groups): the weighted sums within groups."""
        return np.asarray((self._weighted_members @ matrix.T).T)

    def refitted(self, residuals: Array, unexplained: Array) -> "Weighting":
        """With the ρ of highest likelihood, the noise profiled out.

        `unexplained` is the posterior variance of each group's total. Adding it is the EM step
        towards restricted maximum likelihood, which few groups need.
        """
        mass = self.sampling.members @ self.weights + 1e-300
        between = self.totals(residuals) ** 2 / mass
        within = max(float(self.weights @ residuals**2 - between.sum()), 0.0)
        between = between + unexplained / mass
        rho, (groups, n) = _CORRELATIONS[:, None], self.sampling.members.shape
        inflation = 1 + self._sizes * rho / (1 - rho)
        square = within + (between / inflation).sum(axis=1) + 1e-300
        best = float(_CORRELATIONS[np.argmin(n * np.log(square) + np.log(inflation).sum(axis=1))])
        repeats = 0.0
        if best == _CORRELATIONS[-1] and n > groups:
            expected = (1 - best) * (between.sum() + within) / n
            repeats = max(1 - within / (n - groups) / (expected + 1e-300), 0.0)
        return replace(self, correlation=best, repeats=repeats)

    @cached_property
    def _weighted_members(self) -> sparse.csr_array:
        return (self.sampling.members * self.weights).tocsr()

    @cached_property
    def _sizes(self) -> Array:
        """Each group's number of rows of its typical weight."""
        members = self.sampling.members
        sizes = (members @ self.weights) ** 2 / (members @ self.weights**2 + 1e-300)
        return np.asarray(sizes.clip(min=1))
