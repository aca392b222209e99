"""A Bayesian regression on a set of terms, which can be added to and dropped from."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.evidence import Moments, Posterior
from auf_bench.methods.chain.regression.features import Features
from auf_bench.methods.chain.regression.inputs import Input
from auf_bench.methods.chain.regression.surface import Remainder, Surface
from auf_bench.methods.chain.regression.terms import BasisTerm, Dictionary
from auf_bench.methods.chain.regression.weighting import Sampling, Weighting
from auf_bench.numerics.ridge import Rank

_FLAT_VARIANCE = 100.0  # of a weight, where targets and features have variance 1
_LARGEST_VARIANCE = 1e4  # lets a logit pass from no to yes within a hundredth of an input's spread


@dataclass(frozen=True)
class Style:
    """How a regression is set up.

    With `standing`, every parent has a slope from the start. With `known_noise`, the weights
    are precisions; otherwise the noise variance is learnt too. `rank` limits the centres of the
    kernel on all inputs. Without `nonlinear` there are only slopes. `flexible` names
    the costly kinds of term that are looked for.
    """

    standing: bool = True
    known_noise: bool = False
    rank: Rank = "auto"
    nonlinear: bool = True
    flexible: frozenset[str] = frozenset(["projection", "kernel", "kink"])


class Regression:
    """Holds its terms between fits, so that a reweighted fit starts where the last one ended.

    Attributes are replaced and never changed in place, so a shallow copy can be tried out freely.
    """

    posterior: Posterior

    def __init__(
        self, inputs: Sequence[Input], points: Array, style: Style, sampling: Sampling | None = None
    ) -> None:
        self.points, self.style = points, style
        sampling = sampling or Sampling(np.ones(points.shape[1]))
        self.weighting, self.is_grouped = (
            Weighting(sampling.cases, sampling),
            sampling.groups is not None,
        )
        self.dictionary = Dictionary(inputs, points)
        standing = self.dictionary.standing(style.nonlinear) if style.standing else []
        self.variances = {self.dictionary.constant(): _FLAT_VARIANCE} | dict.fromkeys(standing, 1.0)
        self.design = self.design_at(points)
        self.noise = 1.0

    def fit(self, targets: Array, precisions: Array, rounds: int = 2) -> Array:
        """Fit the present terms, and return the fitted values."""
        self.targets, self.precisions = targets, precisions
        self.weighting = replace(self.weighting, weights=precisions * self.weighting.sampling.cases)
        self._refit(rounds)
        for _ in range(rounds * self.is_grouped):
            before, spread = (
                self.weighting,
                self.posterior.root @ self.weighting.totals(self.design),
            )
            self.weighting = before.refitted(targets - self.fitted, (spread**2).sum(axis=0))
            if self.weighting.correlation == before.correlation:
                break
            self._refit(rounds)
        return self.fitted

    def _refit(self, rounds: int) -> None:
        self.moments = Moments.of(self.design, self.targets, self.weighting)
        self._tune(rounds)

    @property
    def weights(self) -> Array:
        return self.weighting.weights

    def weighting_of(self, precisions: Array, sampling: Sampling) -> Weighting:
        """That of further rows, whose groups share as much as those of the present ones."""
        return replace(self.weighting, weights=precisions * sampling.cases, sampling=sampling)

    @property
    def fitted(self) -> Array:
        return np.asarray(self.posterior.mean @ self.design)

    @property
    def variance(self) -> Array:
        """The posterior variance of each fitted value."""
        return self._variance_under(self.posterior)

    @property
    def cost(self) -> float:
        """What the evidence charges for the weights and for the choice of terms."""
        return self.posterior.complexity + sum(term.penalty for term in self.variances)

    @property
    def score(self) -> float:
        """The log evidence, less the terms' penalties."""
        return self.posterior.evidence - sum(term.penalty for term in self.variances)

    @property
    def is_constant(self) -> bool:
        return len(self.variances) == 1

    def design_at(self, points: Array) -> Array:
        """(features, n) for the present terms at any points."""
        return np.vstack([term.design(points) for term in self.variances])

    def offer(self, term: BasisTerm) -> tuple[float, float]:
        """What a term would gain, net of its penalty, and its best variance."""
        gain, variance = self.posterior.gain_from(*self.sums_with(term.design(self.points)))
        return gain - term.penalty, min(variance, _LARGEST_VARIANCE)

    def sums_with(self, features: Array) -> tuple[Array, Array, Array]:
        """ΨWΨᵀ, ΦWΨᵀ and ΨWy for new features Ψ (m, n)."""
        weighted = self.weighting.solve(features)
        return weighted @ features.T, self.design @ weighted.T, weighted @ self.targets

    def left_for(self, features: Array) -> tuple[Array, Array]:
        return self.posterior.left_for(*self.sums_with(features))

    @property
    def effective(self) -> float:
        """The share of an independent case that a row is worth."""
        return self.weighting.sampling.effective(self.weighting.correlation)

    def add(self, term: BasisTerm, variance: float, rounds: int = 2) -> None:
        self.variances = self.variances | {term: variance}
        self.design = np.vstack([self.design, term.design(self.points)])
        self.fit(self.targets, self.precisions, rounds)

    def drop(self, *terms: BasisTerm) -> None:
        keep = np.repeat([term not in terms for term in self.variances], self._sizes)
        self.variances = {t: v for t, v in self.variances.items() if t not in terms}
        self.design, self.moments = self.design[keep], self.moments.select(keep)
        self._tune(1)

    def prune(self, spare: BasisTerm | None = None) -> None:
        """Drop, worst first, the terms that no longer earn their penalty."""
        while True:
            ends = np.cumsum(self._sizes)
            worth = {
                term: self.posterior.loss_without(slice(end - len(term.features), end))
                - term.penalty
                for term, end in zip(self.variances, ends, strict=True)
                if term.penalty > 0 and term is not spare
            }
            if min(worth.values(), default=0) >= 0:
                return
            self.drop(min(worth, key=worth.__getitem__))

    def adopt(self, rival: "Regression") -> bool:
        """Become a tried-out copy, if its score is better."""
        if is_better := rival.score > self.score:
            vars(self).update(vars(rival))
        return is_better

    def surface(self, moments: Moments | None = None) -> Surface:
        """The fitted function; given the sums of more rows, the same terms fitted to those."""
        posterior = self.posterior
        if moments is not None:
            whole = copy(self)
            whole.moments = moments
            whole._tune(3)
            posterior = whole.posterior
        terms = list(self.variances)
        mix = block_diag(*(np.eye(len(t.features)) if t.mix is None else t.mix for t in terms))
        # A surface lists products, then bumps, then projections.
        places = [t.is_curved + (not isinstance(t.features, Features)) for t in terms]
        mix = mix[:, np.argsort(np.repeat(places, self._sizes), kind="stable")]
        return Surface(
            Features.joined([t.features for t in terms if isinstance(t.features, Features)]),
            tuple(t.features for t in terms if not isinstance(t.features, Features)),
            posterior.mean @ mix,
            posterior.root @ mix,
            float(self._variance_under(posterior).max()),
            self._remainder(),
        )

    def _variance_under(self, posterior: Posterior) -> Array:
        spread = posterior.root @ self.design
        return np.asarray(np.einsum("mn,mn->n", spread, spread))

    def _remainder(self) -> Remainder | None:
        for term, variance in self.variances.items():
            if term.is_kernel and term.mix is not None and isinstance(term.features, Features):
                usual = 1 - (term.design(self.points) ** 2).sum(axis=0).mean()
                return Remainder(term.features, term.mix.astype(np.float32), variance, float(usual))
        return None

    @property
    def _sizes(self) -> list[int]:
        return [len(term.features) for term in self.variances]

    def _solve(self) -> None:
        prior = np.repeat(list(self.variances.values()), self._sizes)
        self.posterior = Posterior.solve(self.moments, prior, self.noise)

    def _tune(self, rounds: int) -> None:
        """Move the noise and each term's variance towards the evidence's maximum."""
        edges = np.cumsum([0, *self._sizes[:-1]])
        mass = np.add.reduceat(self.moments.gram.diagonal(), edges) + 1e-9
        least_freedom = np.array([term.least_freedom for term in self.variances])
        # Curvature has to earn its penalty to grow beyond its floor.
        is_free = np.array([term.penalty > 0 or not term.is_product for term in self.variances])
        self._solve()
        for _ in range(rounds):
            if not self.style.known_noise:
                self.noise = self.posterior.best_noise()
            floor = np.maximum(least_freedom, 1e-4) * self.noise / mass
            best = np.maximum(self.posterior.best_variances(edges) * is_free, floor)
            best = np.minimum(best, _LARGEST_VARIANCE)
            best[[term.is_flat for term in self.variances]] = _FLAT_VARIANCE
            self.variances = dict(zip(self.variances, best.tolist(), strict=True))
            self._solve()
