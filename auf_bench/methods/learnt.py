"""Methods that do without the task's graph, and the graphs that they learn in its place."""

from typing import Protocol, runtime_checkable

from auf_bench.problem.graph import Dag, ancestors
from auf_bench.problem.task import Task


@runtime_checkable
class Learnt(Protocol):
    """A policy that has learnt its graph."""

    @property
    def learnt_graphs(self) -> list[tuple[Dag, float]]:
        """Each graph that it goes by, with its weight. The likeliest is first."""
        ...


def task_as_used(method: object, task: Task) -> Task:
    """Without its graph, if the method says that it `ignores_graph`."""
    return task.without_graph() if getattr(method, "ignores_graph", False) else task


def reversed_edges(true: Dag, learnt: Dag) -> list[tuple[str, str]]:
    """The true edges (parent, child) whose child is among the parent's causes in `learnt`."""
    return [
        (parent, child)
        for child, parents in true.items()
        for parent in parents
        if parent in learnt and child in ancestors(learnt, [parent])
    ]
