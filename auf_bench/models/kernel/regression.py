"""A regression that chooses its own terms by the evidence, and knows how unsure it is."""

import heapq
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import block_diag

from auf_bench.arrays import Array
from auf_bench.models.kernel.inputs import Input
from auf_bench.models.kernel.surface import Remainder, Surface
from auf_bench.models.kernel.terms import KINDS, Dictionary, Kind, Term, kernel_term
from auf_bench.numerics.evidence import Moments, Posterior
from auf_bench.numerics.features import Features
from auf_bench.numerics.kernels import spread_rows
from auf_bench.numerics.lengthscales import KernelProblem
from auf_bench.numerics.ridge import Rank, require_memory

_CONSTANT_VARIANCE = 100.0
_LARGEST_VARIANCE = 400.0
_MOST_FEATURES = 700
# In nats: the gain that earns another round of choosing, and the lead that one might still make up.
_PROGRESS, _WITHIN_REACH = 4.0, 20.0
_BANDWIDTH_ROWS = 1500
_AUTO_RANKS = (80, 160, 320, 640)

# How far the choice of terms goes: to curves in one input, sheets in two, or a kernel on all.
Depth = Literal["curves", "sheets", "kernel"]


@dataclass(frozen=True)
class Style:
    """How a regression is set up.

    With `standing`, every parent has a slope from the start. With `known_noise`, the weights
    are precisions; otherwise the noise variance is learnt too. `rank` limits the centres of the
    kernel on all inputs. Without `nonlinear` there are only slopes.
    """

    standing: bool = True
    known_noise: bool = False
    rank: Rank = "auto"
    nonlinear: bool = True


class Regression:
    """Holds its terms between fits, so that a reweighted fit starts where the last one ended."""

    posterior: Posterior

    def __init__(self, inputs: Sequence[Input], points: Array, style: Style) -> None:
        self.points, self.style = points, style
        self.dictionary = Dictionary(inputs, points)
        standing = self.dictionary.standing()[: 2 if style.nonlinear else 1]
        terms = [self.dictionary.constant(), *(standing if style.standing else [])]
        self.variances = dict.fromkeys(terms, 1.0) | {terms[0]: _CONSTANT_VARIANCE}
        self.design = self.design_at(points)
        self.noise = 1.0

    def fit(self, targets: Array, weights: Array, rounds: int = 2) -> Array:
        """Fit the present terms, and return the fitted values."""
        self.targets, self.weights = targets, weights
        self.moments = Moments.of(self.design, targets, weights)
        self._tune(rounds)
        return self.fitted

    def learn(self, targets: Array, weights: Array, depth: Depth = "kernel") -> Array:
        """Also choose the terms: add what earns its price, and drop what no longer does."""
        self.fit(targets, weights, rounds=4)
        if not self.dictionary.varied:
            return self.fitted
        if not self.style.nonlinear:
            self._select(KINDS[:1])
            return self.fitted
        self._select(KINDS[:-1])
        self._try_quadratic()
        if depth == "curves":
            return self.fitted
        # Sheets and the kernel can do the same work, and whichever came first would keep it.
        rival = copy(self)
        self._select(KINDS)
        if depth == "kernel" and rival._try_kernel():
            if rival._score > self._score - _WITHIN_REACH:
                rival._select(KINDS)
            if not self._adopt(rival) and self._try_kernel():
                self._select(KINDS)
        return self.fitted

    @property
    def fitted(self) -> Array:
        return np.asarray(self.posterior.mean @ self.design)

    @property
    def variance(self) -> Array:
        """The posterior variance of each fitted value."""
        spread = self.posterior.root @ self.design
        return np.asarray(np.einsum("mn,mn->n", spread, spread))

    @property
    def cost(self) -> float:
        """What the evidence charges for the weights and for the choice of terms."""
        return self.posterior.complexity + sum(term.price for term in self.variances)

    @property
    def is_constant(self) -> bool:
        return len(self.variances) == 1

    def design_at(self, points: Array) -> Array:
        """(features, n) for the present terms at any points."""
        return np.vstack([term.design(points) for term in self.variances])

    def surface(self, moments: Moments | None = None) -> Surface:
        """The fitted function; given the sums of more rows, the same terms fitted to those."""
        posterior = self.posterior
        if moments is not None:
            posterior = Posterior.solve(moments, posterior.prior, self.noise)
        terms = list(self.variances)
        mix = block_diag(*(np.eye(len(t.features)) if t.mix is None else t.mix for t in terms))
        is_bump = np.repeat([t.is_curved for t in terms], self._sizes)
        mix = mix[:, np.argsort(is_bump, kind="stable")]
        features = Features.joined([term.features for term in terms])
        spread = posterior.root @ self.design
        reach = float(np.einsum("mn,mn->n", spread, spread).max())
        return Surface(
            features, posterior.mean @ mix, posterior.root @ mix, reach, self._remainder()
        )

    def _remainder(self) -> Remainder | None:
        for term, variance in self.variances.items():
            if term.is_kernel and term.mix is not None:
                usual = 1 - (term.design(self.points) ** 2).sum(axis=0).mean()
                return Remainder(term.features, term.mix.astype(np.float32), variance, float(usual))
        return None

    @property
    def _sizes(self) -> list[int]:
        return [len(term.features) for term in self.variances]

    @property
    def _score(self) -> float:
        return self.posterior.evidence - sum(term.price for term in self.variances)

    def _solve(self) -> None:
        prior = np.repeat(list(self.variances.values()), self._sizes)
        self.posterior = Posterior.solve(self.moments, prior, self.noise)

    def _tune(self, rounds: int) -> None:
        """Move the noise and each term's variance towards the evidence's maximum."""
        edges = np.cumsum([0, *self._sizes[:-1]])
        mass = np.add.reduceat(self.moments.gram.diagonal(), edges) + 1e-9
        doubt = np.array([term.doubt for term in self.variances])
        is_free = np.array([term.price > 0 or term.doubt != 1 for term in self.variances])
        self._solve()
        for _ in range(rounds):
            if not self.style.known_noise:
                self.noise = self.posterior.best_noise()
            floor = np.maximum(doubt, 1e-4) * self.noise / mass
            best = np.maximum(self.posterior.best_variances(edges) * is_free, floor)
            best = np.minimum(best, _LARGEST_VARIANCE)
            best[0] = _CONSTANT_VARIANCE
            self.variances = dict(zip(self.variances, best.tolist(), strict=True))
            self._solve()

    def _offer(self, term: Term) -> tuple[float, float]:
        """What a term would gain, net of its price, and its best variance."""
        design = term.design(self.points)
        weighted = design * self.weights
        gain, variance = self.posterior.gain_from(
            weighted @ design.T, self.design @ weighted.T, weighted @ self.targets
        )
        return gain - term.price, min(variance, _LARGEST_VARIANCE)

    def _add(self, term: Term, variance: float, rounds: int = 2) -> None:
        self.variances = self.variances | {term: variance}
        self.design = np.vstack([self.design, term.design(self.points)])
        self.fit(self.targets, self.weights, rounds)

    def _drop(self, term: Term) -> None:
        keep = np.repeat([other is not term for other in self.variances], self._sizes)
        self.variances = {t: v for t, v in self.variances.items() if t is not term}
        self.design, self.moments = self.design[keep], self.moments.select(keep)
        self._tune(1)

    def _select(self, kinds: Sequence[Kind]) -> None:
        """Steps forward and back. Simple terms get their chance before flexible ones take all."""
        for _ in range(6):
            before = self._score
            for kind in kinds:
                pull = self.weights * (self.targets - self.fitted)
                terms = self.dictionary.candidates(kind, pull)
                self._add_best([term for term in terms if term not in self.variances])
            self._prune()
            if self._score < before + _PROGRESS:
                return

    def _add_best(self, terms: Sequence[Term]) -> None:
        """Greedy choice, in which a stale offer is renewed only when it is the best."""
        offers = [(-gain, i) for i, term in enumerate(terms) if (gain := self._offer(term)[0]) > 0]
        heapq.heapify(offers)
        while offers and len(self.design) < min(_MOST_FEATURES, 150 + len(self.targets) / 4):
            _, index = heapq.heappop(offers)
            gain, variance = self._offer(terms[index])
            if gain > 0 and offers and gain < -offers[0][0]:
                heapq.heappush(offers, (-gain, index))
            elif gain > 0:
                self._add(terms[index], variance)

    def _try_quadratic(self) -> None:
        """Offer all products at once, sized by their parents, in place of those picked singly."""
        picked = [term for term in self.variances if term.is_earned_product]
        if sum(len(term.features) for term in picked if term.mix is None) < 3:
            return
        term, traits, spreads = self.dictionary.quadratic()
        if len(traits) < 3:
            return
        rival = copy(self)
        rival._add(term, max(self.variances[other] for other in picked), rounds=0)
        for other in picked:
            rival._drop(other)
        sizes = rival.posterior.patterned_variances(traits, spreads)
        rival._drop(term)
        rival.noise = self.noise
        rival._add(replace(term, mix=np.diag(np.sqrt(sizes / sizes.max()))), float(sizes.max()))
        self._adopt(rival)

    def _adopt(self, rival: "Regression") -> bool:
        if is_better := rival._score > self._score:
            vars(self).update(vars(rival))
        return is_better

    def _prune(self, spare: Term | None = None) -> None:
        while True:
            ends = np.cumsum(self._sizes)
            worth = {
                term: self.posterior.loss_without(slice(end - len(term.features), end)) - term.price
                for term, end in zip(self.variances, ends, strict=True)
                if term.price > 0 and term is not spare
            }
            if min(worth.values(), default=0) >= 0:
                return
            self._drop(min(worth, key=worth.__getitem__))

    def _try_kernel(self) -> bool:
        """Offer a kernel on all inputs, with its own bandwidths, in place of any earlier one."""
        used = {column for term in self.variances for column in term.features.inputs}
        columns = sorted(used)
        rng = np.random.default_rng(0)
        if not columns or not self._shows_curves(columns, rng):
            return False
        rival = copy(self)
        for term in (term for term in self.variances if term.is_kernel):
            rival._drop(term)
        rows = spread_rows(len(self.targets), _BANDWIDTH_ROWS)
        others = rival.design[:, rows] * np.sqrt(rival.posterior.prior)[:, None]
        problem = KernelProblem(
            self.points[columns][:, rows].T, others, self.targets[rows], self.weights[rows]
        )
        lengths = np.full(len(self.points), np.inf)
        lengths[columns], variance = problem.search(rival.noise, not self.style.known_noise)
        return self._adopt(rival._with_kernel(lengths, variance, rng))

    def _shows_curves(self, columns: list[int], rng: np.random.Generator) -> bool:
        """A cheap look, which spares plain mechanisms the search for bandwidths."""
        if any(term.is_curved for term in self.variances):
            return True
        lengths = np.full(len(self.points), np.inf)
        lengths[columns] = 0.5 + 0.5 * np.sqrt(len(columns))
        term = kernel_term(self.points, lengths, _AUTO_RANKS[0], rng)
        return self._offer(term)[0] + term.price > 1.5

    def _with_kernel(
        self, lengths: Array, variance: float, rng: np.random.Generator
    ) -> "Regression":
        """A copy with the kernel added, whose rank grows for as long as the evidence does."""
        n, rank = len(self.targets), self.style.rank
        ranks = _AUTO_RANKS if rank == "auto" else (n if rank == "exact" else min(rank, n),)
        require_memory(4 * ranks[-1] * (n + ranks[-1]), f"a fit of rank {ranks[-1]:,}")
        best = self
        for size in ranks:
            term = kernel_term(self.points, lengths, size, rng)
            trial = copy(self)
            trial._add(term, variance, rounds=6)
            trial._prune(spare=term)
            if best is not self and trial._score < best._score + 2:
                break
            best = trial
            if (
                len(term.features) < size
                or 5 * size > n
                or trial._score < self._score - 10 - size / 2
            ):
                break
        return best
