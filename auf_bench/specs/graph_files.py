"""A task's `graph` as a DOT, dagitty or GML file."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auf_bench.errors import InputError, within
from auf_bench.problem.graph import Dag, ordered
from auf_bench.problem.objective import Objective
from auf_bench.problem.task import Task
from auf_bench.specs.dagitty import Edge, Marks, parse_dagitty
from auf_bench.specs.documents import read_document, read_limited
from auf_bench.specs.schedule import seen_at_all
from auf_bench.specs.task_schema import MAX_VARIABLES, TaskFile
from auf_bench.specs.tasks import outcomes_of, stated_task

_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|/\*.*?\*/|(?://|#)[^\r\n]*', re.DOTALL)
_OPENING = re.compile(
    r'\b(?:(?P<gml>graph)\s*\[|(?P<kind>digraph|graph|p?dag|mag|pag)\b\s*(?:[\w.]+|"[^"]*")?\s*\{)',
    re.IGNORECASE,
)
_NO = ("no", "false", "0")
# dagitty's marks, with their short forms.
_LATENT, _SELECTED = {"latent", "unobserved", "l", "u"}, {"selected", "s"}


@dataclass(frozen=True)
class Diagram:
    """A graph as its file has it. The two nodes of a `linked` pair share a hidden cause."""

    parents: Dag
    linked: list[tuple[str, str]]
    latent: set[str]


def graph_file(task: Path) -> Path | None:
    """The graph file that a task file names, if it names one."""
    data = read_document(task).data
    name = data.get("graph") if isinstance(data, dict) else None
    return task.parent / name if isinstance(name, str) else None


def task_with_graph_file(spec: TaskFile, objective: Objective, path: Path) -> Task:
    """The task whose graph is in `path`, with what is hidden there accounted for."""
    from auf_bench.specs.latent import conditioning_graph, project

    roles = [*seen_at_all(spec), *spec.actions, *outcomes_of(spec, objective)]
    with within("graph"):
        diagram = read_diagram(path, roles)
        for name in sorted(diagram.latent.intersection(roles)):
            raise InputError(f"{path.name} marks {name} as latent, but the task needs its column.")
    parents, causes = project(diagram.parents, diagram.linked, diagram.latent)
    task = stated_task(_with_graph(spec, parents), objective)
    if not causes:
        return task
    with within("graph"):
        if task.is_staged:
            raise InputError(
                f"{path.name} has hidden common causes, for which stages and rounds cannot adjust."
            )
        if spec.mutual:
            raise InputError(f"{path.name} has hidden common causes, so `mutual` cannot be used.")
        parents = conditioning_graph(task, causes)
    spec = spec.model_copy(update={"categorical": [n for n in spec.categorical if n in parents]})
    return stated_task(_with_graph(spec, parents), objective)


def read_diagram(path: Path, roles: Collection[str]) -> Diagram:
    """Read a graph file, whose content shows its language. It should have the names `roles`."""
    content = read_limited(path, "graph")
    try:
        text = content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
        return _diagram(*_parse(text), roles)
    except UnicodeError:
        raise InputError(f"{path.name} is not UTF-8 text. Save the file as UTF-8.") from None
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None


def _with_graph(spec: TaskFile, parents: Dag) -> TaskFile:
    return spec.model_copy(update={"graph": {name: list(of) for name, of in parents.items()}})


def _parse(text: str) -> tuple[dict[str, Marks], list[Edge]]:
    text = (
        _COMMENT.sub(lambda found: found[1] or " ", text).replace("\xa0", " ").replace("\r", "\n")
    )
    if not (opening := _OPENING.search(text)):
        raise InputError(
            "this is not a graph in DOT (digraph {...}), dagitty (dag {...}) or GML (graph [...])."
        )
    if opening["gml"]:
        return _parse_gml(text)
    if (kind := opening["kind"].lower()) == "digraph":
        return _parse_dot(text[opening.start() :])
    if kind in ("dag", "pdag"):
        return parse_dagitty(text[opening.end() - 1 :])
    raise InputError(f"a `{kind}` leaves open what causes what. Give a `dag` or a `digraph`.")


def _parse_dot(text: str) -> tuple[dict[str, Marks], list[Edge]]:
    from pygraphviz import AGraph

    try:
        graph = AGraph(string=text)
    except ValueError:
        raise InputError(
            "this is not valid DOT. Put quotes around a name with spaces or dots, and write a "
            "two-headed edge as a -> b [dir=both]."
        ) from None
    nodes = {str(node): _marks(graph.node_attr, node.attr) for node in graph.nodes()}
    drawn = [(edge, _marks(graph.edge_attr, edge.attr)) for edge in graph.edges()]
    # An invisible edge only steers the layout.
    edges = [(e[0], _arrow(m), e[1]) for e, m in drawn if "invis" not in m.get("style", "")]
    return nodes, [(str(a), arrow, str(b)) for a, arrow, b in edges]


def _parse_gml(text: str) -> tuple[dict[str, Marks], list[Edge]]:
    import networkx as nx

    try:
        graph = nx.parse_gml(text, label=None)
    except (nx.NetworkXError, AttributeError, TypeError, RecursionError) as error:
        raise InputError(f"this is not valid GML: {str(error)[:200]}.") from None
    if not graph.is_directed():
        raise InputError("this graph is undirected. Add `directed 1` after `graph [`.")
    names = {node: str(marks.get("label", node)) for node, marks in graph.nodes(data=True)}
    if len(set(names.values())) < len(names):
        raise InputError("two nodes have the same label. Rename one.")
    nodes = {names[n]: _marks(marks, {"label": n}) for n, marks in graph.nodes(data=True)}
    return nodes, [(names[a], _arrow(_marks(m)), names[b]) for a, b, m in graph.edges(data=True)]


def _marks(*layers: Mapping[str, Any]) -> Marks:
    return {key: str(value) for layer in layers for key, value in layer.items() if value != ""}


def _arrow(marks: Marks) -> str:
    """An edge's arrow as Graphviz draws it, in dagitty's spelling."""
    direction, ends = marks.get("dir", "forward"), []
    for shown, key, head in (("back", "arrowtail", "<"), ("forward", "arrowhead", ">")):
        shape = marks.get(key, "normal") if direction in (shown, "both") else "none"
        ends.append("" if shape == "none" else "@" if "dot" in shape else head)
    return "-".join(ends)


def _diagram(nodes: dict[str, Marks], edges: list[Edge], roles: Collection[str]) -> Diagram:
    if len(nodes) > MAX_VARIABLES:
        raise InputError(f"a graph may have {MAX_VARIABLES:,} nodes, got {len(nodes):,}.")
    names = _names(nodes, roles)
    parents: dict[str, list[str]] = {name: [] for name in names.values()}
    linked = []
    for one, arrow, other in ((names[a], arrow, names[b]) for a, arrow, b in edges):
        if arrow == "<->":
            linked.append((one, other))
        elif arrow in ("->", "<-"):
            cause, effect = (one, other) if arrow == "->" else (other, one)
            parents[effect].append(cause)
        else:
            raise InputError(
                f"the edge between {one} and {other} has no definite direction. Give it one, or "
                "two heads if they share a hidden cause."
            )
    for node, marks in nodes.items():
        if _has(marks, _SELECTED):
            raise InputError(
                f"{node} is marked as selected, and bias from the selection of rows cannot be "
                "corrected. If only such cases matter, remove the mark and make it context."
            )
    latent = {names[node] for node, marks in nodes.items() if _is_latent(node, marks)}
    return Diagram(ordered(parents), linked, latent)


def _names(nodes: dict[str, Marks], roles: Collection[str]) -> dict[str, str]:
    """A node goes by its own name, unless only the labels have the task's names: 0 [label=rate]."""
    labels = {node: marks.get("label", r"\N").replace(r"\N", node) for node, marks in nodes.items()}
    by_label, by_name = (len(set(roles).intersection(n)) for n in (labels.values(), nodes))
    are_distinct = len(set(labels.values())) == len(labels)
    return labels if are_distinct and by_label > by_name else {node: node for node in nodes}


def _has(marks: Marks, keys: set[str]) -> bool:
    return any(key.lower() in keys and value.lower() not in _NO for key, value in marks.items())


def _is_latent(node: str, marks: Marks) -> bool:
    """DoWhy's own graphs often have nothing but the label "Unobserved Confounders"."""
    is_named = re.search(r"(?im)^unobserved[ _]confounders?$", f"{node}\n{marks.get('label')}")
    return bool(is_named) or marks.get("observed", "").lower() in _NO or _has(marks, _LATENT)
