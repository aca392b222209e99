"""A graph with hidden common causes as a plain DAG whose g-formula gives the same effects.

Variables that hidden causes tie together form a district. In any causal order, the joint
distribution is the product over variables v of P(v | pillow(v)), where the pillow is v's district
among the variables up to v, with that district's parents. Setting actions removes their factors
and changes no other, provided that in each district the altered actions come last (Tian and
Pearl, 2002, "A general identification condition for causal effects"). So the DAG in which each
variable's parents are its pillow is right for every method that trusts the graph.
"""

from collections.abc import Collection, Iterable
from itertools import pairwise

import networkx as nx

from auf_bench.errors import InputError, listed
from auf_bench.problem.graph import Dag, ancestors, descendants, ordered, without
from auf_bench.problem.task import Task

# Each hidden common cause, as its file shows it, with the observed variables that it acts on.
Causes = dict[str, list[str]]


def project(
    parents: Dag, linked: Iterable[tuple[str, str]], latent: Collection[str]
) -> tuple[Dag, Causes]:
    """The latent projection: edges among the observed variables, and their hidden common causes."""
    hidden = set(latent)
    for pair in linked:
        hidden.add(cause := " <-> ".join(pair))
        parents = {cause: ()} | parents | {name: (*parents[name], cause) for name in pair}
    observed = [name for name in parents if name not in hidden]
    behind = {v: ancestors(parents, parents[v], observed).union(parents[v]) for v in observed}
    causes = {u: [v for v in observed if u in behind[v]] for u in parents if u in hidden}
    return without(parents, hidden), {u: on for u, on in causes.items() if len(on) > 1}


def conditioning_graph(task: Task, causes: Causes) -> Dag:
    """The DAG of pillows, over the variables with a role and their ancestors.

    Other variables are left out: they change no effect, and conditioning on one can bias it.
    """
    dag, roles = task.graph.parents, [*task.context, *task.actions, *task.outcomes]
    needed = ancestors(dag, roles).union(roles)
    dag = ordered({name: dag[name] for name in dag if name in needed})
    order = _order(task, dag, causes)
    pillows: Dag = {}
    for index, name in enumerate(order):
        district = _district(order[: index + 1], causes, name)
        pillow = district.union(*(dag[member] for member in district))
        pillows[name] = tuple(other for other in order[:index] if other in pillow)
    return pillows


def _among(names: Collection[str], causes: Causes) -> "nx.Graph[str]":
    """The graph on `names` that joins those with a hidden common cause."""
    links: nx.Graph[str] = nx.empty_graph(names)
    for cause, effects in causes.items():
        links.add_edges_from(pairwise(v for v in effects if v in links), cause=cause)
    return links


def _district(names: Collection[str], causes: Causes, member: str) -> set[str]:
    return set(nx.node_connected_component(_among(names, causes), member))


def _order(task: Task, dag: Dag, causes: Causes) -> list[str]:
    """A causal order with each action after the context, and after the rest of its district."""
    earlier = dict(dag)
    for action in task.actions:
        sets = [set(names) for names in task.allowed_sets if action in names]
        together = set.intersection(*sets) if sets else set(dag)
        earlier[action] += (*task.context, *(_district(dag, causes, action) - together))
    try:
        return list(ordered(earlier))
    except InputError:
        raise InputError(_refusal(task, dag, causes)) from None


def _refusal(task: Task, dag: Dag, causes: Causes) -> str:
    """Whether no formula can give the effect, or only none of the kind that the methods use."""
    targets = [*task.outcomes, *task.context]
    for altered in task.allowed_sets:
        affected = ancestors(dag, targets, cut=altered).union(targets).difference(altered)
        for district in nx.connected_components(_among(affected, causes)):
            if hedge := _hedge(dag, causes, set(district)):
                actions = [name for name in altered if name in hedge]
                return (
                    f"the effect of {listed(actions)} is not identified: "
                    f"{_confounding(dag, causes, actions, hedge)}, and no amount of rows can tell "
                    "the two influences apart. Measure that cause, or use rows from an experiment."
                )
    if all(
        _district(dag, causes, name).difference(altered).isdisjoint(descendants(dag, [name]))
        for altered in task.allowed_sets
        for name in altered
    ):
        tied = [name for name in task.actions if len(_district(dag, causes, name)) > 1]
        return (
            f"hidden causes tie {listed(tied)} to other variables so that no one adjustment serves "
            "all of the task's actions. Set them together, or write a task for each."
        )
    return (
        f"{_confounding(dag, causes, list(task.actions), dag)}, so no adjustment gives the effect. "
        "It is identified by another kind of formula, such as the front door, which the methods "
        "do not use. Measure that cause, or use rows from an experiment."
    )


def _hedge(dag: Dag, causes: Causes, district: set[str]) -> set[str]:
    """The variables that keep a district's factor from being identified, or none if it is.

    This is Tian's IDENTIFY, which is complete (Huang and Valtorta, 2006; Shpitser and Pearl, 2006).
    """
    within, member = set(dag), min(district)
    while True:
        within = _district(within, causes, member)
        above = district | (ancestors(dag, district, cut=set(dag) - within) & within)
        if above == district:
            return set()
        if above == within:
            return within
        within = above


def _confounding(dag: Dag, causes: Causes, actions: list[str], names: Collection[str]) -> str:
    """In words, the shortest chain of hidden causes from an action to one of its effects."""
    links = _among([name for name in dag if name in names], causes)
    paths = [
        path
        for action in actions
        for end, path in nx.single_source_shortest_path(links, action).items()
        if end in descendants(dag, [action])
    ]
    path = min(paths, key=lambda path: (path[-1] in actions, len(path)))
    hidden = listed(dict.fromkeys(links.edges[pair]["cause"] for pair in pairwise(path)))
    return f"{path[0]} affects {path[-1]}, but what is hidden ({hidden}) also ties them together"
