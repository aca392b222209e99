"""Advice on a graph that the method learnt: what it rests on, and why no row is ok."""

from collections.abc import Callable
from dataclasses import replace

from auf_bench.errors import listed
from auf_bench.methods.base import Policy
from auf_bench.methods.learnt import Learnt
from auf_bench.problem.graph import Dag, Graph, ancestors, descendants, without
from auf_bench.problem.task import Task

LEARNT = "the graph was learnt, and a table cannot tell a confounder from a mediator"
_SURE = 0.95  # the weight from which a variable's place is given without a figure


def with_learnt_graph(task: Task, policy: Policy) -> Task:
    """The task under the likeliest graph, if the policy learnt any. The context is taken as given.

    Variables that were added for the calendar or for blank outcomes are dropped again.
    """
    if task.knows_graph or not isinstance(policy, Learnt):
        return task
    dag = policy.learnt_graphs[0][0]
    dag = without(dag, dag.keys() - set(task.variables)) | dict.fromkeys(task.context, ())
    return replace(task, graph=Graph(dag))


def graph_in_words(task: Task, policy: Policy) -> str:
    """Where each of the other variables was put, with its share of the weight if in doubt."""
    said, roles = ["learnt from the rows, so no row is ok"], {*task.context, *task.actions}
    graphs = policy.learnt_graphs if isinstance(policy, Learnt) else []
    others = sorted(set(task.variables) - roles - set(task.outcomes))
    places: dict[str, Callable[[Dag, list[str]], set[str]]] = {
        "before an action": ancestors,
        "after an action": descendants,
    }
    for place, relatives in places.items():
        found = [(relatives(dag, list(task.actions)), weight) for dag, weight in graphs]
        shares = {name: sum(weight for own, weight in found if name in own) for name in others}
        if names := [
            name if share >= _SURE else f"{name} ({share:.0%})"
            for name, share in shares.items()
            if share > 1 - _SURE
        ]:
            said.append(f"{place}: {listed(names)}")
    return "; ".join(said)
