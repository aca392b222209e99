"""The search over causal orders. Variables are numbered, and a set of them is a frozenset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auf_bench.arrays import Array
from auf_bench.methods.chain.structure.basis import TermBank
from auf_bench.methods.chain.structure.likelihood import ChildModel, Likelihood

Order = tuple[int, ...]

_RANDOM_STARTS, _MOST_SWEEPS, _MOST_ORDERS = 2, 6, 1000
_PROGRESS = 1.0  # nats by which a sweep has to beat the best so far for another to follow


@dataclass(frozen=True, eq=False)
class Family:
    """A variable's parents, and the fit in which they were chosen."""

    parents: frozenset[int]
    fit: Likelihood


class Families:
    """Each variable's best known parents among any candidates."""

    def __init__(self, table: Sequence[Array], categorical: Sequence[bool], weights: Array) -> None:
        self.basis, self.count = TermBank.of(table, categorical, weights.sum()), len(table)
        self._variables = [
            ChildModel(self.basis, *pair, weights) for pair in zip(table, categorical, strict=True)
        ]
        # For each variable and set of parents: the best fit, and the candidates that led to them.
        self._known: list[dict[frozenset[int], Family]] = [{} for _ in table]
        self._tried: list[dict[frozenset[int], list[frozenset[int]]]] = [{} for _ in table]

    def best(self, child: int, candidates: frozenset[int]) -> Family:
        """Without a new regression where one has already passed over all the other candidates."""
        known, tried = self._known[child], self._tried[child]
        if not any(p <= candidates and any(candidates <= c for c in tried[p]) for p in tried):
            is_candidate = np.zeros(self.count, bool)
            is_candidate[list(candidates)] = True
            offered = np.flatnonzero(is_candidate[self.basis.owners].all(axis=1))
            fit = self._variables[child].fit(offered)
            parents = frozenset(self.basis.owners[list(fit.terms)].ravel().tolist())
            tried.setdefault(parents, []).append(candidates)
            if parents not in known or fit.score > known[parents].fit.score:
                known[parents] = Family(parents, fit)
        return max((f for p, f in known.items() if p <= candidates), key=lambda f: f.fit.score)


@dataclass(frozen=True)
class Roles:
    """The context comes first, and every action before every outcome. Others go anywhere after."""

    context: frozenset[int]
    actions: Order
    outcomes: Order
    others: Order

    def allow(self, order: Order) -> bool:
        return max(map(order.index, self.actions)) < min(map(order.index, self.outcomes))

    def starts(self, rng: np.random.Generator) -> Iterator[Order]:
        """The others before the actions, then after them, and then mixed in at random."""
        yield (*self.others, *self.actions, *self.outcomes)
        yield (*self.actions, *self.others, *self.outcomes)
        for _ in range(_RANDOM_STARTS):
            yield (*rng.permutation([*self.others, *self.actions]).tolist(), *self.outcomes)


def families_in(order: Order, roles: Roles, families: Families) -> dict[int, Family]:
    found, before = {}, roles.context
    for child in order:
        found[child], before = families.best(child, before), before | {child}
    return found


def visited_orders(roles: Roles, families: Families, rng: np.random.Generator) -> list[Order]:
    """An order for each of the best graphs at which a Gibbs sampler looked.

    A sweep takes each variable out and puts it back, at a place drawn in proportion to the
    penalised likelihood. It so climbs where the rows are clear, and roams among orders that tie.
    """
    seen: dict[frozenset[Family], tuple[float, Order]] = {}
    for order in roles.starts(rng):
        best = -np.inf
        for _ in range(_MOST_SWEEPS):
            for moved in rng.permutation(order).tolist():
                orders, graphs = zip(*_moves(order, moved, roles, families), strict=True)
                scores = [sum(family.fit.score for family in graph) for graph in graphs]
                seen.update(
                    zip(map(frozenset, graphs), zip(scores, orders, strict=True), strict=True)
                )
                order = orders[(drawn := (scores + rng.gumbel(size=len(orders))).argmax())]
            if scores[drawn] < best + _PROGRESS:
                break
            best = scores[drawn]
    return [order for _, order in sorted(seen.values(), reverse=True)[:_MOST_ORDERS]]


def _moves(
    order: Order, moved: int, roles: Roles, families: Families
) -> Iterator[tuple[Order, list[Family]]]:
    """The allowed orders that differ only in the place of `moved`, each with its graph."""
    rest = tuple(other for other in order if other != moved)
    before = [roles.context.union(rest[:place]) for place in range(len(order))]
    orders = [(*rest[:place], moved, *rest[place:]) for place in range(len(order))]
    places = [place for place, own in enumerate(orders) if roles.allow(own)]
    # Larger sets of candidates go first, since their fits often serve the smaller ones.
    later = [families.best(rest[i], before[i] | {moved}) for i in range(places[0], len(rest))]
    earlier = [families.best(rest[i], before[i]) for i in range(places[-1])]
    for place in reversed(places):
        own = families.best(moved, before[place])
        yield orders[place], [*earlier[:place], own, *later[place - places[0] :]]
