"""The causal graph: ordering, mutual blocks, evidence in the context, and adjustment sets."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from auf_bench.errors import InputError

# Each variable's parents. Functions that return one list parents before their children.
Dag = dict[str, tuple[str, ...]]


def ordered(parents: Mapping[str, Iterable[str]]) -> Dag:
    """The same graph with parents first. Ties keep the given order, whatever the names are."""
    place = {name: index for index, name in enumerate(parents)}
    sorter = TopologicalSorter(parents)
    try:
        sorter.prepare()
    except CycleError as error:
        ring = error.args[1][:-1]
        start = ring.index(min(ring, key=place.__getitem__))
        cycle = ring[start:] + ring[: start + 1]
        raise InputError(
            f"the graph has a cycle: {' -> '.join(cycle)}. Remove one of its edges; variables "
            "that influence each other go in `mutual`.",
            at=(cycle[0],),
        ) from None
    order: list[str] = []
    while sorter.is_active():
        order += (ready := sorted(sorter.get_ready(), key=place.__getitem__))
        sorter.done(*ready)
    return {name: tuple(sorted(set(parents[name]), key=place.__getitem__)) for name in order}


def ancestors(dag: Dag, names: Iterable[str], cut: Collection[str] = ()) -> set[str]:
    """The proper ancestors of any of `names`, not looking past the variables in `cut`."""
    found, pending = set[str](), list(names)
    while pending:
        if (name := pending.pop()) not in cut:
            pending += (new := set(dag[name]) - found)
            found |= new
    return found


def descendants(dag: Dag, names: Iterable[str]) -> set[str]:
    """The proper descendants of any of `names`."""
    sources, found = set(names), set[str]()
    for name, parents in dag.items():
        if any(parent in sources or parent in found for parent in parents):
            found.add(name)
    return found


def without(dag: Dag, hidden: Collection[str]) -> Dag:
    """Drop variables. A path through a dropped one stays as an edge, so no effect vanishes."""
    seen: dict[str, list[str]] = {}
    for name, parents in dag.items():
        seen[name] = list(
            dict.fromkeys(q for p in parents for q in (seen[p] if p in hidden else [p]))
        )
    return {name: tuple(parents) for name, parents in seen.items() if name not in hidden}


@dataclass(frozen=True)
class Graph:
    """Directed edges (an entry for every variable), and blocks that influence each other."""

    parents: Dag
    blocks: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def layered(cls, *layers: Iterable[str]) -> "Graph":
        """Each layer is a block that depends on all before it."""
        parents: Dag = {}
        blocks = []
        for layer in layers:
            blocks.append(members := tuple(name for name in layer if name not in parents))
            parents |= dict.fromkeys(members, tuple(parents))
        return cls(parents, tuple(block for block in blocks if len(block) > 1))

    def chained(self, first: Sequence[str] = ()) -> Dag:
        """A plain DAG: each block shares its parents and is a chain, led by members of `first`."""
        place = {name: index for index, name in enumerate(dict.fromkeys([*first, *self.parents]))}
        parents = {name: self.parents[name] for name in place}
        for block in self.blocks:
            shared = {p for member in block for p in self.parents[member]}.difference(block)
            chain = sorted(block, key=place.__getitem__)
            for index, member in enumerate(chain):
                parents[member] = (*sorted(shared, key=place.__getitem__), *chain[:index])
        return ordered(parents)


def given(dag: Dag, context: Collection[str]) -> Dag:
    """An equivalent DAG in which the context has no parent outside itself.

    A context variable is evidence about such a parent. The edge is reversed, and its two ends
    inherit each other's parents (Shachter's arc reversal), latest parent first.
    """
    for name in [name for name in dag if name in context]:
        while outside := [p for p in dag if p in dag[name] and p not in context]:
            parent = outside[-1]
            shared = tuple(p for p in (*dag[name], *dag[parent]) if p != parent)
            dag = ordered(dag | {name: shared, parent: (*shared, name)})
    return dag
