"""Choosing a regression's terms by the evidence: add what earns its penalty, drop what does not."""

import heapq
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Literal

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.lengthscales import KernelProblem
from auf_bench.methods.chain.regression.model import Regression
from auf_bench.methods.chain.regression.projection import Projection, Pursuit
from auf_bench.methods.chain.regression.terms import (
    KINDS,
    BasisTerm,
    Kind,
    kernel_term,
    projection_term,
)
from auf_bench.numerics.batching import spread_rows
from auf_bench.numerics.ridge import require_memory

# How far the choice goes: to curves in one input, to sheets in two, or to functions of all.
Depth = Literal["curves", "sheets", "kernel"]

_MOST_FEATURES = 700
_MOST_PROJECTIONS = 8
# In nats: the gain that earns another round of choosing, and a lead that one might still make up.
_PROGRESS, _WITHIN_REACH = 4.0, 20.0
_BANDWIDTH_ROWS = 1500
_AUTO_RANKS = (80, 160, 320, 640)


def learn(fit: Regression, targets: Array, weights: Array, depth: Depth = "kernel") -> Array:
    """Fit, choosing the terms too, and return the fitted values."""
    fit.fit(targets, weights, rounds=4)
    if not fit.dictionary.varied:
        return fit.fitted
    if not fit.style.nonlinear:
        _select(fit, KINDS[:1])
        return fit.fitted
    _select(fit, KINDS[:-1])
    _try_quadratic(fit)
    if depth == "curves":
        return fit.fitted
    # Flexible terms can do each other's work, and whichever came first would keep it. So sheets,
    # projections and the kernel each get a start of their own.
    rival = copy(fit)
    _select(fit, KINDS)
    if depth == "kernel":
        _try_projections(fit)
        if _try_kernel(rival):
            if rival.score > fit.score - _WITHIN_REACH:
                _select(rival, KINDS)
            if not fit.adopt(rival) and _try_kernel(fit):
                _select(fit, KINDS)
    return fit.fitted


def _select(fit: Regression, kinds: Sequence[Kind]) -> None:
    """Steps forward and back. Simple terms get their chance before flexible ones take all."""
    for _ in range(6):
        before = fit.score
        for kind in kinds:
            terms = fit.dictionary.candidates(kind, fit.weights * (fit.targets - fit.fitted))
            _add_best(fit, [term for term in terms if term not in fit.variances])
        fit.prune()
        if fit.score < before + _PROGRESS:
            return


def _add_best(fit: Regression, terms: Sequence[BasisTerm]) -> None:
    """Greedy choice, in which a stale offer is renewed only when it is the best."""
    offers = [(-gain, i) for i, term in enumerate(terms) if (gain := fit.offer(term)[0]) > 0]
    heapq.heapify(offers)
    while offers and len(fit.design) < min(_MOST_FEATURES, 150 + len(fit.targets) / 4):
        _, index = heapq.heappop(offers)
        gain, variance = fit.offer(terms[index])
        if gain > 0 and offers and gain < -offers[0][0]:
            heapq.heappush(offers, (-gain, index))
        elif gain > 0:
            fit.add(terms[index], variance)


def _try_quadratic(fit: Regression) -> None:
    """Offer all products at once, sized by their parents, in place of those picked singly."""
    picked = [term for term in fit.variances if term.is_product and term.penalty > 0]
    if sum(len(term.features) for term in picked if term.mix is None) < 3:
        return
    term, traits, spreads = fit.dictionary.quadratic()
    if len(traits) < 3:
        return
    rival = copy(fit)
    rival.add(term, max(fit.variances[other] for other in picked), rounds=0)
    rival.drop(*picked)
    sizes = rival.posterior.patterned_variances(traits, spreads)
    rival.drop(term)
    rival.noise = fit.noise
    rival.add(replace(term, mix=np.diag(np.sqrt(sizes / sizes.max()))), float(sizes.max()))
    fit.adopt(rival)


def _used_columns(fit: Regression) -> list[int]:
    return sorted({column for term in fit.variances for column in term.features.inputs})


def _try_projections(fit: Regression) -> None:
    """Start again from curves in one input, with projections ahead of every other interaction."""
    columns = _used_columns(fit)
    if len(columns) < 3 or any(isinstance(t.features, Projection) for t in fit.variances):
        return
    rival = copy(fit)
    rival.drop(*(t for t in fit.variances if t.penalty > 0 and (t.is_product or t.is_curved)))
    added = 0
    while added < _MOST_PROJECTIONS and _add_projection(rival, columns):
        added += 1
    if not added:
        return
    _select(rival, KINDS)
    # The first directions were found while the rest was still unexplained.
    for term in list(rival.variances):
        if isinstance(term.features, Projection):
            again = copy(rival)
            again.drop(term)
            again.noise = rival.noise
            again.fit(fit.targets, fit.weights, rounds=0)
            if _add_projection(again, columns, term.features.direction):
                rival.adopt(again)
    _select(rival, KINDS)
    fit.adopt(rival)


def _add_projection(fit: Regression, columns: list[int], start: Array | None = None) -> bool:
    pursuit = Pursuit(fit.points, columns, fit.design, fit.targets, fit.weights, fit.posterior)
    found = map(pursuit.refined, pursuit.starts() if start is None else [start])
    offers = {(t := projection_term(p, len(columns))): fit.offer(t) for p in found if p}
    best = max(offers, key=offers.__getitem__, default=None)
    if best is None or offers[best][0] <= 0:
        return False
    fit.add(best, offers[best][1])
    return True


def _try_kernel(fit: Regression) -> bool:
    """Offer a kernel on all inputs, with its own bandwidths, in place of any earlier one."""
    columns, rng = _used_columns(fit), np.random.default_rng(0)
    if not columns or not _shows_curves(fit, columns, rng):
        return False
    rival = copy(fit)
    rival.drop(*(term for term in fit.variances if term.is_kernel))
    rows = spread_rows(len(fit.targets), _BANDWIDTH_ROWS)
    others = rival.design[:, rows] * np.sqrt(rival.posterior.prior)[:, None]
    points = fit.points[columns][:, rows].T
    problem = KernelProblem(points, others, fit.targets[rows], fit.weights[rows])
    lengths = np.full(len(fit.points), np.inf)
    lengths[columns], variance = problem.search(rival.noise, not fit.style.known_noise)
    return fit.adopt(_with_kernel(rival, lengths, variance, rng))


def _shows_curves(fit: Regression, columns: list[int], rng: np.random.Generator) -> bool:
    """A cheap look, which spares plain mechanisms the search for bandwidths."""
    if any(term.is_curved for term in fit.variances):
        return True
    lengths = np.full(len(fit.points), np.inf)
    lengths[columns] = 0.5 + 0.5 * np.sqrt(len(columns))
    term = kernel_term(fit.points, lengths, _AUTO_RANKS[0], rng)
    return fit.offer(term)[0] + term.penalty > 1.5


def _with_kernel(
    fit: Regression, lengths: Array, variance: float, rng: np.random.Generator
) -> Regression:
    """A copy with the kernel added, whose rank grows for as long as the evidence does."""
    n, rank = len(fit.targets), fit.style.rank
    ranks = _AUTO_RANKS if rank == "auto" else (n if rank == "exact" else min(rank, n),)
    require_memory(4 * ranks[-1] * (n + ranks[-1]), f"a fit of rank {ranks[-1]:,}")
    best = fit
    for size in ranks:
        term = kernel_term(fit.points, lengths, size, rng)
        trial = copy(fit)
        trial.add(term, variance, rounds=6)
        trial.prune(spare=term)
        if best is not fit and trial.score < best.score + 2:
            break
        best = trial
        is_hopeless = trial.score < fit.score - 10 - size / 2
        if len(term.features) < size or 5 * size > n or is_hopeless:
            break
    return best
