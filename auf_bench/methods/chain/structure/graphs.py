"""From a history and the roles to the few graphs that are plausible, each with its weight."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from auf_bench.arrays import Array
from auf_bench.methods.chain.history import History
from auf_bench.methods.chain.structure.orders import (
    Families,
    Family,
    Order,
    Roles,
    families_in,
    visited_orders,
)
from auf_bench.problem.graph import Dag, ancestors, descendants
from auf_bench.problem.task import Task

_MOST_ROWS = 3000  # the search takes time in proportion; a history is shuffled
_MOST_GRAPHS = 5  # each costs a fit, and a simulation at every step of a search
_NEGLIGIBLE = 0.07  # of weight in all the graphs left out, which a 90% interval can afford
_MOST_RIVALS, _RESAMPLES = 200, 500


@dataclass(frozen=True)
class WeightedGraph:
    """A graph, whose variables are listed in its causal order."""

    parents: Dag
    weight: float


def plausible_graphs(history: History, rng: np.random.Generator) -> list[WeightedGraph]:
    """The likeliest first. Of the graphs that agree on confounders and mediators, the best stands
    for all. Variables are numbered by their values, so no name or listing can steer the search."""
    task, names, data = history.task, history.order, history.data
    table = [history.table[name][:_MOST_ROWS].astype(float) for name in names]
    categorical = [history.levels(name) is not None for name in names]
    families, roles = Families(table, categorical, data.weights[:_MOST_ROWS]), _roles(task, names)
    found = [families_in(order, roles, families) for order in visited_orders(roles, families, rng)]
    found.sort(key=lambda own: -sum(family.fit.score for family in own.values()))
    rivals: dict[frozenset[object], dict[int, Family]] = {}
    for own in found:
        dag = _dag(names, roles, {child: family.parents for child, family in own.items()})
        rivals.setdefault(_effects(task, dag), own)
        if len(rivals) == _MOST_RIVALS:
            break
    best = list(rivals.values())
    weights = _weights(best, None if data.groups is None else data.groups[:_MOST_ROWS], rng)
    return [
        WeightedGraph(_dag(names, roles, _adjusted(best[i], roles)), weight)
        for i, weight in _representatives(list(rivals), weights).items()
    ]


def _roles(task: Task, names: tuple[str, ...]) -> Roles:
    def numbered(role: Collection[str]) -> Order:
        return tuple(i for i, name in enumerate(names) if name in role)

    others = set(names) - {*task.context, *task.actions, *task.outcomes}
    return Roles(
        frozenset(numbered(task.context)), *map(numbered, (task.actions, task.outcomes, others))
    )


def _dag(names: tuple[str, ...], roles: Roles, parents: dict[int, frozenset[int]]) -> Dag:
    """The context is always given, so its own edges are not learnt."""
    whole = dict.fromkeys(sorted(roles.context), frozenset[int]()) | parents
    return {names[child]: tuple(names[p] for p in sorted(own)) for child, own in whole.items()}


def _effects(task: Task, dag: Dag) -> frozenset[object]:
    """For each allowed set, which of the outcomes' causes come before or after each action."""
    found = set[object]()
    for altered in map(task.intervened, task.allowed_sets):
        cut = dag | dict.fromkeys(altered, ())
        causes = ancestors(cut, task.outcomes) - set(task.outcomes)
        for action in altered:
            before = ancestors(dag, [action]) - {*task.context, *altered}
            found.update((altered, name, action) for name in before & causes)
            found.update((altered, action, name) for name in descendants(cut, [action]) & causes)
    return frozenset(found)


def _weights(
    graphs: list[dict[int, Family]], groups: Array | None, rng: np.random.Generator
) -> Array:
    """The posterior of each graph, averaged over resamples of the rows, or of their groups.

    A plain posterior is too sure where no model is quite right (Huggins and Miller, 2023). The
    rows' log-likelihoods are resampled, so nothing is fitted again.
    """
    rows = np.array([sum(family.fit.rows for family in own.values()) for own in graphs])
    penalties = np.array([sum(family.fit.penalty for family in own.values()) for own in graphs])
    units = (
        np.arange(rows.shape[1]) if groups is None else np.unique(groups, return_inverse=True)[1]
    )
    totals = np.array([np.bincount(units, own - rows[0]) for own in rows])
    counts = rng.exponential(size=(totals.shape[1], _RESAMPLES))
    return np.asarray(softmax(totals @ counts - penalties[:, None], axis=0).mean(axis=1))


def _representatives(effects: list[frozenset[object]], weights: Array) -> dict[int, float]:
    """A few graphs, each with its own weight and that of the left-out graphs that are nearest.

    After the likeliest, each has the most weight times distance from those already kept.
    """
    distances = np.array([[len(one ^ other) for other in effects] for one in effects])
    kept = [int(weights.argmax())]
    while len(kept) < _MOST_GRAPHS and 1 - weights[kept].sum() > _NEGLIGIBLE:
        kept.append(int((weights * distances[kept].min(axis=0)).argmax()))
    totals = np.bincount(distances[kept].argmin(axis=0), weights)
    return dict(zip(kept, totals.tolist(), strict=True))


def _adjusted(graph: dict[int, Family], roles: Roles) -> dict[int, frozenset[int]]:
    """With the edges that are too costly to miss, however weak they look.

    Every action enters every outcome, so that no effect is taken as exactly none. Where an action
    enters, so do its own parents (double selection; Belloni, Chernozhukov and Hansen, 2014).
    """
    found = {}
    for child, family in graph.items():
        actions = [a for a in roles.actions if a in family.parents or child in roles.outcomes]
        found[child] = family.parents.union(actions, *(graph[a].parents for a in actions))
    return found
