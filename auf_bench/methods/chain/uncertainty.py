"""How far an estimate may be off: by limited data, the choice of terms, and the model's form."""

from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.problem.decisions import Z90

# Fitted to two thirds of the rows, an estimate differs from that on all rows by half its variance.
_FOLD_VARIANCE = 0.5
# Of a share's variance, what is left once the posterior has accounted for the mean and the scale.
_LAW_VARIANCE = 0.5


@dataclass(frozen=True)
class Errors:
    """Other values that an estimate might have, less the estimate. Arrays have a row per context.

    Errors of rival actions are drawn alike, so those of a gain are their differences.
    """

    posterior: Array  # under draws of the smooth mechanisms from their posterior
    folds: Array  # when everything after the actions is learnt again without one fold
    # By each expert alone, times √2 and its weight. Two of equal weight then give a deviation of
    # half their difference, and one of little weight gives about twice what it moves the estimate.
    experts: Array

    def __sub__(self, other: "Errors") -> "Errors":
        return Errors(*map(np.subtract, self.parts, other.parts))

    @property
    def parts(self) -> tuple[Array, ...]:
        return self.posterior, self.folds, self.experts

    @property
    def beyond_posterior(self) -> Array:
        """The variance that the posterior leaves out: the experts' disagreement, and what the
        folds differ by beyond what the posterior explains. Half of that is the folds' own error."""
        seen = (self.folds**2).mean(axis=1) if self.folds.size else 0.0
        excess = np.maximum(seen - _FOLD_VARIANCE * self.posterior.var(axis=1), 0)
        return np.asarray(excess / 2 + (self.experts**2).sum(axis=1))

    @property
    def deviation(self) -> Array:
        return np.asarray(np.sqrt(self.posterior.var(axis=1) + self.beyond_posterior))

    def interval(self, chance: Array, n_rows: Array) -> tuple[Array, Array]:
        """90% limits around `chance`.

        The noise's own distribution has the error of a share among the `n_rows` that it was taken
        from. Wilson's limits for such a share are added in quadrature, like the rest.
        """
        below, above = np.quantile(self.posterior, [0.05, 0.95], axis=1, method="weibull")
        pull, rest = Z90**2 / n_rows, Z90**2 * self.beyond_posterior
        centre = (chance + pull / 2) / (1 + pull)
        half = np.sqrt(_LAW_VARIANCE * pull * chance * (1 - chance) + pull**2 / 4) / (1 + pull)
        low = chance - np.sqrt(below**2 + (chance - (centre - half)) ** 2 + rest)
        high = chance + np.sqrt(above**2 + (centre + half - chance) ** 2 + rest)
        return np.maximum(low, 0), np.minimum(high, 1)

    def interval_of_mean(self, mean: Array, variance: Array) -> tuple[Array, Array]:
        """90% limits around a quantity's `mean`. `variance` is that of a mean of its residuals."""
        below, above = np.quantile(self.posterior, [0.05, 0.95], axis=1, method="weibull")
        rest = Z90**2 * (self.beyond_posterior + _LAW_VARIANCE * variance)
        return mean - np.sqrt(below**2 + rest), mean + np.sqrt(above**2 + rest)
