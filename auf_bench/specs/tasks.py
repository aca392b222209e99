"""The keys of a task or benchmark file as a checked task."""

import re
import string
from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from auf_bench.errors import InputError, KeyPath, unknown, within
from auf_bench.problem.actions import Action, Discrete, Interval
from auf_bench.problem.expressions import Expression
from auf_bench.problem.graph import Dag, Graph, without
from auf_bench.problem.objective import Objective
from auf_bench.problem.stages import layered_roles
from auf_bench.problem.syntax import Name, lag_source
from auf_bench.problem.task import Recording, Task
from auf_bench.specs.objectives import read_constraints, read_objective
from auf_bench.specs.parameters import with_parameters
from auf_bench.specs.schedule import (
    check_lags,
    read_stages,
    scheduled,
    seen_at_all,
    with_lagged_context,
)
from auf_bench.specs.task_schema import ActionEntry, TaskFile
from auf_bench.validation import validated

_STRUCTURE_KEYS = ("graph", "confounders", "variables")


def read_spec(spec: TaskFile, params: Mapping[str, float]) -> tuple[TaskFile, Objective]:
    """A task or benchmark file with its parameters and schedule filled in, and its objective."""
    _check_structure_keys(spec)
    spec = scheduled(with_parameters(spec, params))
    return spec, read_objective(spec)


def outcomes_of(spec: TaskFile, objective: Objective) -> list[str]:
    return [name for name in objective.names if name not in (*spec.context, *spec.actions)]


def stated_task(spec: TaskFile, objective: Objective) -> Task:
    """The task of a file that gives a `graph` or `confounders`."""
    spec = with_lagged_context(spec)
    if spec.learns_graph:
        return _task(spec, objective, _layered_graph(spec, objective, "others"))
    if spec.graph is None:
        return _task(spec, objective, _layered_graph(spec, objective, "confounders"))
    return _task(spec, objective, _listed_graph(spec, objective))


def simulated_task(spec: TaskFile, objective: Objective, dag: Dag, text: Collection[str]) -> Task:
    """The task of a benchmark whose equations have the graph `dag`, and give `text` variables."""
    _require_in("hidden", spec.hidden, dag)
    visible = [name for name in spec.variables or {} if name not in spec.hidden]
    if spec.stages is None:
        _require_in("context", spec.context, visible, "visible variable")
    _require_in("mutual", spec.mutual, visible, "visible variable")
    _require_roles_in(spec, objective, visible, "visible variable")
    dag = without(dag, spec.hidden)
    graph = Graph({name: dag[name] for name in visible}, _blocks(spec))
    try:
        return _task(spec, objective, graph, [name for name in visible if name in text])
    except InputError as error:
        error.at = ("variables", *error.at[1:]) if error.at[:1] == ("graph",) else error.at
        raise


def restated_task(
    keys: object, parents: dict[str, list[str]], blocks: list[list[str]], text: list[str]
) -> Task:
    """The task whose `stated` this is. Model files hold that, so its form has to stay readable."""
    spec = validated(TaskFile, keys)
    graph = Graph({name: tuple(of) for name, of in parents.items()}, tuple(map(tuple, blocks)))
    return _task(spec, read_objective(spec), graph, text)


def _stated(spec: TaskFile, graph: Graph, text: Iterable[str]) -> dict[str, Any]:
    in_graph = {"variables", "hidden", "mutual", *["graph"] * (not spec.learns_graph)}
    return {
        "keys": spec.model_dump(exclude_defaults=True, exclude={"description", *in_graph}),
        "parents": {name: list(of) for name, of in graph.parents.items()},
        "blocks": list(map(list, graph.blocks)),
        "text": list(text),
    }


def _check_structure_keys(spec: TaskFile) -> None:
    given = [key for key in _STRUCTURE_KEYS if getattr(spec, key) is not None]
    if spec.others is not None and not spec.learns_graph:
        raise InputError(
            "`others` lists the columns whose place has to be learnt. Write `graph: learn`, in "
            "place of any `graph` or `confounders`, or remove it.",
            at=("others",),
        )
    if not given:
        raise InputError(
            "say what causes what: give `graph`, or list the `confounders` (write "
            "`confounders: []` if there are none). If you cannot say, write `graph: learn`.",
            at=tuple(key for key in _STRUCTURE_KEYS if key in spec.model_fields_set)[:1],
        )
    if len(given) > 1:
        raise InputError(
            f"`{given[0]}` and `{given[1]}` replace each other. Keep one.", (given[1],)
        )
    if spec.learns_graph and spec.others is None:
        raise InputError(
            "list under `others` the columns that may matter besides the context, the actions and "
            "the outcomes (write `others: []` if there are none).",
            at=("graph",),
        )
    if spec.learns_graph and spec.mutual:
        raise InputError("`mutual` needs a `graph` that is known. Remove it.", ("mutual",))
    if spec.hidden and spec.variables is None:
        raise InputError("only a benchmark, with `variables`, can hide any.", ("hidden",))
    for key in ("parameters", "draws", "start"):
        if getattr(spec, key) and spec.variables is None:
            raise InputError(f"only a benchmark, with `variables`, has `{key}`.", (key,))
    if spec.mutual and spec.confounders is not None:
        raise InputError("`mutual` needs a `graph`; `confounders` already allows it.", ("mutual",))


def _layered_graph(spec: TaskFile, objective: Objective, key: str) -> Graph:
    """Context, the variables listed under `key`, actions, outcomes."""
    between, outcomes = getattr(spec, key), outcomes_of(spec, objective)
    for index, name in enumerate(between):
        if name in outcomes:
            raise InputError(
                f"{name} is in the goal or the quantity, which makes it an outcome. If it is known "
                "before acting, move it to `context`. If it is not, and still swayed past actions, "
                "write a `graph`. Only if the actions came first, remove it here.",
                at=(key, index),
            )
        if name in (*spec.context, *spec.actions):
            raise InputError(
                f"{name} already has another role. Remove it here: the context is always adjusted "
                "for.",
                at=(key, index),
            )
    stages = read_stages(spec, seen_at_all(spec))
    lags = [name for name in spec.context if spec.rounds and lag_source(name)]
    return layered_roles(stages, lags, between, spec.actions, outcomes)


def _listed_graph(spec: TaskFile, objective: Objective) -> Graph:
    edges = spec.graph if isinstance(spec.graph, dict) else {}
    in_graph = [n for child, parents in edges.items() for n in (*parents, child)]
    known = dict.fromkeys([*spec.context, *in_graph, *(n for block in spec.mutual for n in block)])
    _require_roles_in(spec, objective, known, "variable of the graph")
    _require_in(
        "mutual",
        spec.mutual,
        [*spec.context, *in_graph, *spec.actions, *outcomes_of(spec, objective)],
    )
    roles = [*spec.context, *spec.actions, *outcomes_of(spec, objective)]
    _check_letter_case(edges, roles)
    _check_context_spelling(spec, in_graph, roles)
    return Graph({name: tuple(edges.get(name, ())) for name in known}, _blocks(spec))


def _check_letter_case(edges: Mapping[str, list[str]], roles: list[str]) -> None:
    """`Rate` beside `rate` would take its edges, and both would be read from one column."""
    spellings = {name.casefold(): name for name in (*edges, *roles)}
    for child, parents in edges.items():
        for name in (child, *parents):
            usual = spellings.setdefault(name.casefold(), name)
            if usual != name and name not in roles and not (name in edges and usual in edges):
                raise InputError(
                    f"{name!r} and {usual!r} differ only in letter case. Spell them alike or, if "
                    "they are two variables, give each an entry in the graph.",
                    at=("graph", child),
                )


def _check_context_spelling(spec: TaskFile, in_graph: list[str], roles: list[str]) -> None:
    """Context need not be in the graph, but a near twin there with no role is a typing slip."""
    mentioned = {*in_graph, *(name for block in spec.mutual for name in block)}
    spare = sorted(mentioned - set(roles))
    for index, name in enumerate(spec.context):
        if name in mentioned or lag_source(name):
            continue
        # x1 and x10 are neighbours in a series, not two spellings.
        others = [n for n in spare if n.rstrip(string.digits) != name.rstrip(string.digits)]
        if twins := get_close_matches(name, others, n=1, cutoff=0.8):
            raise InputError(
                f"{name!r} is not in the graph. Did you mean {twins[0]!r}? If not, add "
                f"`{name}: []` to the graph.",
                at=("stages", 0, "see", index) if spec.stages else ("context", index),
            )


def _blocks(spec: TaskFile) -> tuple[tuple[str, ...], ...]:
    seen: set[str] = set()
    for index, block in enumerate(spec.mutual):
        if len(block) < 2 or not seen.isdisjoint(block):
            raise InputError(
                "a block has two or more variables, each in no other block: mutual: [[a, b]].",
                at=("mutual", index),
            )
        seen.update(block)
    return tuple(map(tuple, spec.mutual))


def _task(spec: TaskFile, objective: Objective, graph: Graph, text: Iterable[str] = ()) -> Task:
    _require_in("categorical", spec.categorical, graph.parents)
    check_lags(spec, graph.parents)
    actions: dict[str, Action] = {}
    baselines = {}
    compared = [pair for rule in objective.formulas for pair in rule.comparisons]
    categorical = {*spec.categorical, *text}
    categorical.update(term.name for term in objective.goal.terms if term.level is not None)
    categorical.update(n for n, level in compared if isinstance(level, str) and n in graph.parents)
    for name, entry in spec.actions.items():
        with within("actions", name):
            actions[name] = action = _action(entry)
            if entry.baseline is not None:
                with within("baseline"):
                    baselines[name] = _baseline(entry.baseline, action, seen_at_all(spec))
        if isinstance(action, Discrete) and isinstance(action.values[0], str):
            categorical.add(name)
    categorical.update(n for n in spec.context if spec.rounds and lag_source(n) in categorical)
    stage, *later = read_stages(spec, graph.parents)
    recording = Recording(tuple(spec.group), spec.time, spec.weight, spec.blank_outcome)
    task = Task(
        stage,
        actions,
        objective,
        graph,
        frozenset(categorical),
        baselines,
        recording,
        read_constraints(spec),
        later=tuple(later),
        rounds=int(spec.rounds) if spec.rounds else None,
        stated=_stated(spec, graph, text),
    )
    return task.without_graph() if spec.learns_graph else task


def _baseline(given: float | str, action: Action, context: list[str]) -> Expression:
    """For an action of text, a bare word is a level unless it names a context variable."""
    if isinstance(action, Discrete) and isinstance(action.values[0], str):
        text = given if isinstance(given, str) else f"{given:.15g}"
        if text in action.values or not (text in context or re.search("[`\"']", text)):
            return Expression(text, text, (), 0)
    return (
        Expression(given, Name(given), (given,), 0)
        if isinstance(given, str) and given in context
        else Expression.parse(given)
    )


def _action(entry: ActionEntry) -> Action:
    if entry.values is not None and entry.step is not None:
        raise InputError("a `step` goes with `min` and `max`, not with `values`.", ("step",))
    if entry.values is not None and entry.min is None and entry.max is None:
        if all(isinstance(value, float) for value in entry.values):
            return Discrete(tuple(entry.values))
        return Discrete(tuple(v if isinstance(v, str) else f"{v:.15g}" for v in entry.values))
    if entry.values is not None or entry.min is None or entry.max is None:
        raise InputError("an action needs either both `min` and `max`, or `values`.")
    with within("min"):
        low = Expression.parse(entry.min)
    with within("max"):
        return Interval(low, Expression.parse(entry.max), entry.step)


def _require_roles_in(
    spec: TaskFile, objective: Objective, valid: Collection[str], kind: str
) -> None:
    for name in spec.actions:
        if name not in valid:
            raise InputError(unknown(kind, name, valid), at=("actions", name))
    places: dict[str, KeyPath] = {n: ("goal", line) for n, line in objective.goal.names.items()}
    places |= {n: (key,) for key, rule in objective.quantities.items() for n in rule.parents}
    for name, at in places.items():
        if name not in valid:
            raise InputError(unknown(kind, name, valid), at)


def _require_in(
    key: str | int,
    names: Iterable[str | list[str]],
    valid: Collection[str] | Mapping[str, object],
    kind: str = "variable",
) -> None:
    """Every name in a list, or a list of lists, has to be one of `valid`."""
    with within(key):
        for index, name in enumerate(names):
            if isinstance(name, list):
                _require_in(index, name, valid, kind)
            elif name not in valid:
                raise InputError(unknown(kind, name, dict.fromkeys(valid)), at=(index,))
