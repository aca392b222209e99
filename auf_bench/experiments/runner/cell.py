"""The work of an experiment: a method's cell, and the oracle that it is measured against."""

import json
import pickle
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from auf_bench.arrays import Array
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.episodes import Played
from auf_bench.errors import InputError
from auf_bench.experiments.runner.jobs import Record
from auf_bench.experiments.runner.results import EXACT, LOWER_BOUND
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.experiments.runner.staged import of_episodes
from auf_bench.methods.learnt import Learnt, reversed_edges
from auf_bench.methods.no_action import Passive
from auf_bench.methods.registry import NO_ACTION, build_method, method_class
from auf_bench.methods.staging import as_staged, first_decisions, manner, task_for
from auf_bench.numerics.batching import blocks
from auf_bench.problem.choices import left_alone
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.problem.objective import Means, Objective
from auf_bench.problem.task import Task


def prepare_cell(
    scenario: Scenario, name: str, params: dict[str, Any], n_train: int, measure_memory: bool
) -> Callable[[], Record]:
    """Import the method and draw its data. It gets copies, which it is free to change."""
    task = scenario.benchmark.task
    method_class(name)
    rows, contexts, rng = scenario.rows(n_train), scenario.contexts, scenario.method_rng(n_train)

    def work() -> Record:
        method = build_method(name, params)
        given = task_for(method, task)
        own_task = pickle.loads(pickle.dumps(given))
        peak = watch_memory() if measure_memory else lambda: None
        start = time.perf_counter()
        policy = method.fit(own_task, rows, rng)
        costs = {"fit_seconds": time.perf_counter() - start} | _of_graph(policy, task)
        trusted, may_idle = (
            type(policy).__module__.startswith("auf_bench.methods."),
            name == NO_ACTION,
        )
        if task.is_staged:
            played = scenario.episodes.play(
                as_staged(policy, given, task, trusted), trusted, may_idle
            )
            rest = {"peak_memory_mb": peak(), "played": manner(given, task)}
            return costs | _of_played(played, task.objective) | rest
        start = time.perf_counter()
        answer = first_decisions(policy, contexts)
        costs |= {"decide_seconds": time.perf_counter() - start}
        memory = peak()
        decisions = checked(answer, task, scenario.contexts, trusted)
        if not may_idle:
            _require_on_offer(scenario.benchmark, scenario.contexts, decisions.actions)
        means = scenario.worlds.judge(decisions.actions)
        return costs | {"peak_memory_mb": memory} | _of_decisions(decisions, means, task.objective)

    return work


def prepare_oracle(scenario: Scenario) -> Callable[[], Record]:
    """The record has the means of doing nothing too, and is the cell of the method `oracle`."""
    from auf_bench.benchmarks.oracle import CONTEXTS_PER_SEARCH, best_actions

    if scenario.benchmark.task.is_staged:
        return _prepare_ceiling(scenario)

    def work() -> Record:
        contexts, rng = scenario.contexts, scenario.rng("oracle")
        start = time.perf_counter()
        parts = blocks(len(contexts), 1, CONTEXTS_PER_SEARCH)
        found = [best_actions(scenario.benchmark, contexts.iloc[part], rng)[0] for part in parts]
        seconds = time.perf_counter() - start
        actions = pd.concat(found, ignore_index=True)
        alone = left_alone(scenario.benchmark.task, len(contexts))
        return {
            "fit_seconds": 0.0,
            "decide_seconds": seconds,
            "means": _lists(scenario.worlds.judge(actions)),
            "actions": _json_rows(actions),
            "no_action_means": _lists(scenario.worlds.judge(alone)),
            "context_values": _json_rows(contexts),
        }

    return work


def _prepare_ceiling(scenario: Scenario) -> Callable[[], Record]:
    from auf_bench.benchmarks.ceiling import best_policy

    def work() -> Record:
        policy, episodes = best_policy(scenario.benchmark), scenario.episodes
        played = episodes.play(policy, may_idle=True)
        alone = episodes.play(Passive(scenario.benchmark.task), may_idle=True)
        return {
            "fit_seconds": 0.0,
            "decide_seconds": played.seconds,
            "means": _lists(played.means),
            "actions": _json_rows(played.decisions[0].actions),
            "no_action_means": _lists(alone.means),
            "context_values": _json_rows(scenario.contexts),
            "ceiling": EXACT if policy.is_exact else LOWER_BOUND,
        }

    return work


def _of_graph(policy: object, task: Task) -> Record:
    """The true edges that run against the likeliest graph that a policy learnt."""
    if not isinstance(policy, Learnt):
        return {}
    edges = reversed_edges(task.graph.parents, policy.learnt_graphs[0][0])
    return {"reversed_edges": len(edges), "reversed": "; ".join(map(" -> ".join, edges))}


def _of_decisions(decisions: Decisions, means: Means, objective: Objective) -> Record:
    return {
        "means": _lists(means),
        **_claims(decisions, objective),
        "note": decisions.notes,
        "actions": _json_rows(decisions.actions),
        "warnings": decisions.warnings,
    }


def _of_played(played: Played, objective: Objective) -> Record:
    """A context's actions and estimates are those of its first stage."""
    first = _of_decisions(played.decisions[0], played.means, objective)
    later = {} if objective.goal else {"later_error": None}
    return first | of_episodes(played) | later | {"decide_seconds": played.seconds}


def _require_on_offer(benchmark: Benchmark, contexts: pd.DataFrame, actions: pd.DataFrame) -> None:
    from auf_bench.benchmarks.oracle import lacks_plan  # planning does without scipy.stats

    if (idle := lacks_plan(benchmark, contexts, actions)).any():
        raise InputError(
            f"context {idle.argmax()} is left alone, which is not on offer there: an action with "
            "a cost or a constraint has to be set, unless its baseline is allowed."
        )


def _claims(decisions: Decisions, objective: Objective) -> Record:
    """The method's own figures, by column. A score of a quantity says nothing of the chance."""
    claims: dict[str, Array | None] = {}
    if objective.goal and (decisions.is_probability or not objective.has_quantity):
        claims |= {"estimate": decisions.estimate, "no_action_estimate": decisions.no_action}
        claims |= {"low": decisions.low, "high": decisions.high}
    if objective.has_quantity:
        claims |= {"expected_estimate": decisions.expected}
        claims |= {"expected_low": decisions.expected_low, "expected_high": decisions.expected_high}
    given = {key: values.tolist() for key, values in claims.items() if values is not None}
    return {**given, "is_probability": decisions.is_probability and "estimate" in given}


def _lists(means: Means) -> list[list[float]]:
    return [part.tolist() for part in means]


def _json_rows(table: pd.DataFrame) -> list[str]:
    """Each row as a JSON object, without its missing values."""
    return [
        json.dumps({k: v for k, v in row.items() if not pd.isna(v)}, ensure_ascii=False)
        for row in table.reset_index(drop=True).to_dict("index").values()
    ]


def watch_memory() -> Callable[[], float]:
    """Returns a function that gives the peak resident size since now, less the size now, in MB.

    The kernel keeps the peak, so no brief allocation is missed. Where it cannot be reset, an
    earlier and higher peak is reported instead, which errs on the high side.
    """
    with suppress(OSError), Path("/proc/self/clear_refs").open("r+b", buffering=0) as file:
        file.write(b"5")
    before = psutil.Process().memory_info().rss
    return lambda: max(_peak_bytes() - before, 0) / 1e6


def _peak_bytes() -> int:
    if sys.platform == "linux":  # where getrusage would include the parent's peak
        status = Path("/proc/self/status").read_text()
        return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
    elif sys.platform == "win32":  # noqa: RET505
        return int(psutil.Process().memory_info().peak_wset)
    else:
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
