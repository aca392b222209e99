"""Choosing a regression's terms by the evidence: add what earns its penalty, drop what does not."""

import heapq
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Literal

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.regression.kinks import Kink, KinkSearch
from auf_bench.methods.chain.regression.lengthscales import KernelProblem
from auf_bench.methods.chain.regression.model import Regression
from auf_bench.methods.chain.regression.projection import Projection, Pursuit
from auf_bench.methods.chain.regression.terms import (
    KINDS,
    BasisTerm,
    Kind,
    kernel_term,
    kink_term,
    projection_term,
)
from auf_bench.numerics.batching import spread_rows
from auf_bench.numerics.ridge import require_memory

# How far the choice goes: to curves in one input, to sheets in two, or to functions of all.
Depth = Literal["curves", "sheets", "kernel"]

_MOST_FEATURES = 700  # these limits are on time: a fit costs the cube of its features
_MOST_PROJECTIONS = 8
_MOST_KINKS, _MOST_KINK_INPUTS, _MOST_GATES = 4, 12, 6
# In nats: the gain that earns another round of choosing, and a lead that one might still make up.
_PROGRESS, _WITHIN_REACH = 4.0, 20.0
_SHARED = 0.05  # an intraclass correlation that is large enough to hide a term
_BANDWIDTH_ROWS = 1500
_AUTO_RANKS = (80, 160, 320, 640)  # doubled while the evidence grows


def learn(fit: Regression, targets: Array, precisions: Array, depth: Depth = "kernel") -> Array:
    """Fit, choosing the terms too, and return the fitted values."""
    fit.fit(targets, precisions, rounds=4)
    if not fit.dictionary.varied:
        return fit.fitted
    if not fit.style.nonlinear:
        _select(fit, KINDS[:1])
        return fit.fitted
    is_first = not any(term.penalty for term in fit.variances)
    _select(fit, KINDS[:-1])
    if is_first:
        _try_without_groups(fit)
    _try_quadratic(fit)
    if depth == "curves":
        return fit.fitted
    # Flexible terms can do each other's work, and whichever came first would keep it. So sheets,
    # projections and the kernel each get a start of their own.
    rival = copy(fit)
    _select(fit, KINDS)
    if depth == "kernel":
        if "projection" in fit.style.flexible:
            _try_projections(fit)
        if "kernel" in fit.style.flexible and _try_kernel(rival):
            if rival.score > fit.score - _WITHIN_REACH:
                _select(rival, KINDS)
            if not fit.adopt(rival) and _try_kernel(fit):
                _select(fit, KINDS)
        if "kink" in fit.style.flexible:
            try_kinks(fit)
    return fit.fitted


def flexible_kinds(fit: Regression) -> set[str]:
    names: dict[type, str] = {Projection: "projection", Kink: "kink"}
    return {"kernel" if t.is_kernel else names.get(type(t.features), "") for t in fit.variances} - {
        ""
    }


def _select(fit: Regression, kinds: Sequence[Kind]) -> None:
    """Steps forward and back. Simple terms get their chance before flexible ones take all."""
    for _ in range(6):
        before = fit.score
        for kind in kinds:
            terms = fit.dictionary.candidates(kind, fit.weighting.solve(fit.targets - fit.fitted))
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


def _try_without_groups(fit: Regression) -> None:
    """A curve that is still missing looks like luck that groups share, which then hides it. So
    terms are also chosen as if rows were independent, and then have to survive the groups."""
    if fit.weighting.correlation < _SHARED:
        return
    rival = copy(fit)
    rival.weighting, rival.is_grouped = replace(fit.weighting, correlation=0.0, repeats=0.0), False
    rival.fit(fit.targets, fit.precisions)
    _select(rival, KINDS[:-1])
    rival.is_grouped = True
    rival.fit(fit.targets, fit.precisions, rounds=6)
    rival.prune()
    rival.fit(fit.targets, fit.precisions, rounds=6)
    fit.adopt(rival)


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
    return sorted(
        {column for term in fit.variances if not term.is_flat for column in term.features.inputs}
    )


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
            again.fit(fit.targets, fit.precisions, rounds=0)
            if _add_projection(again, columns, term.features.direction):
                rival.adopt(again)
    _select(rival, KINDS)
    fit.adopt(rival)


def _add_projection(fit: Regression, columns: list[int], start: Array | None = None) -> bool:
    pursuit = _pursuit(fit, columns)
    found = map(pursuit.refined, pursuit.starts() if start is None else [start])
    return _add_first(fit, (projection_term(p, len(columns)) for p in found if p))


def _pursuit(fit: Regression, columns: list[int]) -> Pursuit:
    return Pursuit(fit.points, columns, fit.targets, fit.weights, fit.fitted, fit.left_for)


def try_kinks(fit: Regression) -> None:
    """Offer edges in place of the smooth terms that may blur them: all at once, then each."""
    if not fit.dictionary.numbers:
        return
    if not _kinks(fit):
        _try_kinks_afresh(fit)
    curved = [term for term in fit.variances if term.is_curved]
    for term in sorted(curved, key=lambda term: -len(term.features))[:_MOST_KINKS]:
        if term in fit.variances:
            rival = copy(fit)
            rival.drop(term)
            rival.noise = fit.noise
            rival.fit(fit.targets, fit.precisions, rounds=0)
            start = term.features if isinstance(term.features, Kink) else None
            if _add_kink(rival, _kink_columns(fit, [term]), start):
                rival.prune()
                if (
                    rival.score < fit.score
                    and rival.score > fit.score - 2 * _WITHIN_REACH
                    and not start
                ):
                    _select(rival, KINDS[:-1])
                fit.adopt(rival)


def _try_kinks_afresh(fit: Regression) -> None:
    bends = [t for t in fit.variances if t.penalty > 0 and (t.is_product or t.is_curved)]
    rival, columns = copy(fit), _kink_columns(fit, bends)
    rival.drop(*bends)
    while len(_kinks(rival)) < _MOST_KINKS and _add_kink(rival, columns):
        pass
    if _kinks(rival):
        _select(rival, KINDS[:-1])
        if rival.score > fit.score - _WITHIN_REACH:
            _select(rival, KINDS)
        fit.adopt(rival)


def _kinks(fit: Regression) -> list[BasisTerm]:
    return [term for term in fit.variances if isinstance(term.features, Kink)]


def _kink_columns(fit: Regression, bends: list[BasisTerm]) -> list[int]:
    """The inputs that bend come first, as only the first few are tried in pairs."""
    bent = [column for term in bends for column in term.features.inputs]
    return sorted(fit.dictionary.numbers, key=lambda column: -bent.count(column))[
        :_MOST_KINK_INPUTS
    ]


def _add_kink(fit: Regression, columns: list[int], start: Kink | None = None) -> bool:
    search = KinkSearch(_pursuit(fit, columns), fit.dictionary.gates[:_MOST_GATES])
    found = (
        kink for first in ([start] if start else search.starts()) for kink in search.refined(first)
    )
    return _add_first(fit, (kink_term(kink, len(columns)) for kink in found))


def _add_first(fit: Regression, terms: Iterable[BasisTerm]) -> bool:
    """Add the one of these rivals that gains most, if any gains."""
    offers = {term: fit.offer(term) for term in terms}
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
    problem = KernelProblem(points, others, fit.targets[rows], fit.precisions[rows])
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
