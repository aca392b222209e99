"""The keys `stages`, `rounds` and `start`, and the `prev(x)` that rounds allow."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from auf_bench.errors import InputError, KeyPath, unknown, within
from auf_bench.problem.expressions import Expression
from auf_bench.problem.rounds import MAX_ROUNDS
from auf_bench.problem.stages import Stage
from auf_bench.problem.syntax import lag_name, lag_source
from auf_bench.specs.task_schema import Alter, TaskFile


def scheduled(spec: TaskFile) -> TaskFile:
    """The file with `context` filled in as all that the first stage sees, `prev(x)` included.

    In a benchmark, each `prev(x)` also gets its value at the start as its equation.
    """
    if spec.stages is not None:
        for key in ("context", "alter"):
            if key in spec.model_fields_set:
                raise InputError(
                    f"`stages` replaces `{key}`. Give each stage its own `see` and `alter`.", (key,)
                )
        spec = spec.model_copy(update={"context": spec.stages[0].see})
    if spec.rounds is not None:
        return with_lagged_context(spec.model_copy(update={"rounds": _count(spec.rounds)}))
    if spec.start:
        raise InputError("`start` gives the values before the first of `rounds`.", ("start",))
    for at, name in _named(spec):
        if lag_source(name) and name not in (spec.variables or {name}):
            raise InputError(f"{name} is a value of the round before. Add `rounds`.", at)
    return spec


def with_lagged_context(spec: TaskFile) -> TaskFile:
    if spec.rounds is None:
        return spec
    lags = {name: at for at, name in _named(spec) if lag_source(name)}
    if spec.confounders is not None or spec.learns_graph:  # then anything may carry over
        plain = [*seen_at_all(spec), *(spec.confounders or spec.others or []), *spec.actions]
        plain += [name for at, name in _named(spec) if at[0] in ("goal", "maximize", "minimize")]
        lags = {lag_name(name): ("confounders",) for name in plain if name not in lags} | lags
    update: dict[str, object] = {"context": list(dict.fromkeys([*spec.context, *lags]))}
    if spec.variables is not None:
        update["variables"] = spec.variables | _starts(spec, lags)
    return spec.model_copy(update=update)


def check_lags(spec: TaskFile, variables: Collection[str]) -> None:
    """Each `prev(x)` has to name a variable of the round."""
    plain = [name for name in variables if not lag_source(name)]
    for at, name in _named(spec) if spec.rounds else ():
        if (source := lag_source(name)) and source not in plain:
            raise InputError(f"in {name}: {unknown('variable', source, plain)}", at)


def seen_at_all(spec: TaskFile) -> list[str]:
    return [*spec.context, *(name for stage in (spec.stages or [])[1:] for name in stage.see)]


def read_stages(spec: TaskFile, variables: Collection[str]) -> list[Stage]:
    if spec.stages is None:
        return [_stage(spec, spec.context, spec.alter)]
    stages = []
    for index, entry in enumerate(spec.stages):
        with within("stages", index):
            for place, name in enumerate(entry.see):
                if name not in variables:
                    kind = "visible variable" if spec.hidden else "variable"
                    raise InputError(unknown(kind, name, variables), at=("see", place))
            if isinstance(entry.alter, str) and len(spec.stages) > 1:
                raise InputError(
                    f"`{entry.alter}` does not say which actions are this stage's. List its sets: "
                    "[[a, b]] sets both together, and [[a], [b]] one of them.",
                    at=("alter",),
                )
            stages.append(_stage(spec, entry.see if index else spec.context, entry.alter))
    return stages


def _stage(spec: TaskFile, see: list[str], alter: Alter) -> Stage:
    everything = tuple(spec.actions)
    if isinstance(alter, str):
        sets = [everything] if alter == "all" else [(name,) for name in everything]
    else:
        for index, names in enumerate(alter):
            for place, name in enumerate(names):
                if name not in everything:
                    raise InputError(unknown("action", name, everything), ("alter", index, place))
        sets = [tuple(n for n in everything if n in names) for names in alter if names]
    if not sets:
        raise InputError("no allowed set holds an action. List at least one.", at=("alter",))
    stage = Stage(tuple(see), tuple(dict.fromkeys(sets)), alter == "all")
    together = stage.actions if len(spec.stages or ()) > 1 else everything
    if spec.confounders is not None and set(sets) != {together}:
        raise InputError(
            "altering only some of the actions needs a `graph`, which says how the others respond.",
            at=("alter",),
        )
    return stage


def _count(rounds: int | str) -> int:
    with within("rounds"):
        rule = Expression.parse(rounds)
        for name in rule.parents:
            raise InputError(f"this is a whole number or a benchmark's parameter, got {name!r}.")
        if rule.noise_size or rule.texts({}) or float(rule({})) not in range(1, MAX_ROUNDS + 1):
            raise InputError(f"this is a whole number from 1 to {MAX_ROUNDS}, got {rule.text}.")
    return int(rule({}))


def _starts(spec: TaskFile, lags: dict[str, KeyPath]) -> dict[str, float | str]:
    sources = {lag: source for lag in lags if (source := lag_source(lag))}
    for name in (name for name in spec.variables or {} if lag_source(name)):
        raise InputError(f"{name} needs no equation. A first value goes in `start`.", lags[name])
    check_lags(spec, spec.variables or {})
    for lag in (lag for lag, source in sources.items() if source in spec.hidden):
        raise InputError(
            f"{sources[lag]} is hidden, but a round opens by showing all that carries over from "
            f"the last. Show it, or let it act through a variable that is shown.",
            at=lags[lag],
        )
    for name in (name for name in spec.start if name not in sources.values()):
        raise InputError(f"nothing uses {lag_name(name)}. Remove its start.", at=("start", name))
    starts = {lag: spec.start.get(source, 0.0) for lag, source in sources.items()}
    return {lag: repr(v.strip("\"'")) if isinstance(v, str) else v for lag, v in starts.items()}


def _named(spec: TaskFile) -> Iterator[tuple[KeyPath, str]]:
    """The names in the file's lists and expressions, each with its place."""
    edges = spec.graph if isinstance(spec.graph, dict) else {}
    yield from ((("graph", child), n) for child, of in edges.items() for n in (child, *of))
    yield from ((("variables", name), name) for name in spec.variables or {})
    texts: dict[KeyPath, object] = {("variables", n): v for n, v in (spec.variables or {}).items()}
    texts |= {(k, i): v for k in ("goal", "constraints") for i, v in enumerate(getattr(spec, k))}
    texts |= {(key,): getattr(spec, key) for key in ("maximize", "minimize")}
    texts |= {("actions", n, key): v for n, entry in spec.actions.items() for key, v in entry}
    for at, text in texts.items():
        # Outside an equation, what cannot be read may be a level or a column's whole name.
        with within(*at) if at[0] == "variables" else suppress(InputError):
            if isinstance(text, str) and (spec.rounds or "prev" in text):
                yield from ((at, name) for name in Expression.parse(text).parents)
    yield from ((("context",), name) for name in spec.context)
