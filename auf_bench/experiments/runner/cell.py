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
from auf_bench.errors import InputError
from auf_bench.experiments.runner.jobs import Record
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.registry import NO_ACTION, build_method, method_class
from auf_bench.numerics.batching import blocks
from auf_bench.problem.choices import left_alone
from auf_bench.problem.constraints.faults import refuse_faults
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.problem.objective import Means, Objective


def prepare_cell(
    scenario: Scenario, name: str, params: dict[str, Any], n_train: int, measure_memory: bool
) -> Callable[[], Record]:
    """Import the method and draw its data. It gets copies, which it is free to change."""
    task = scenario.benchmark.task
    method_class(name)
    own_task = pickle.loads(pickle.dumps(task))
    rows, contexts, rng = scenario.rows(n_train), scenario.contexts, scenario.method_rng(n_train)

    def work() -> Record:
        method = build_method(name, params)
        peak = watch_memory() if measure_memory else lambda: None
        start = time.perf_counter()
        policy = method.fit(own_task, rows, rng)
        fitted = time.perf_counter()
        answer = policy.decide(contexts)
        costs = {"fit_seconds": fitted - start, "decide_seconds": time.perf_counter() - fitted}
        memory = peak()
        trusted = type(policy).__module__.startswith("auf_bench.methods.")
        decisions = checked(answer, task, scenario.contexts, trusted)
        if name != NO_ACTION:
            _require_on_offer(scenario.benchmark, scenario.contexts, decisions.actions)
        return {
            **costs,
            "peak_memory_mb": memory,
            "means": _lists(scenario.worlds.judge(decisions.actions)),
            **_claims(decisions, task.objective),
            "note": decisions.notes,
            "actions": _json_rows(decisions.actions),
            "warnings": decisions.warnings,
        }

    return work


def prepare_oracle(scenario: Scenario) -> Callable[[], Record]:
    """The record has the means of doing nothing too, and is the cell of the method `oracle`."""
    from auf_bench.benchmarks.oracle import CONTEXTS_PER_SEARCH, best_actions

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


def _require_on_offer(benchmark: Benchmark, contexts: pd.DataFrame, actions: pd.DataFrame) -> None:
    from auf_bench.benchmarks.oracle import lacks_plan  # planning does without scipy.stats

    refuse_faults(benchmark.task, contexts, actions)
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
