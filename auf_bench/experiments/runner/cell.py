"""The work of an experiment: a method's cell, and the oracle that it is measured against."""

import json
import pickle
import time
from collections.abc import Callable
from typing import Any

import pandas as pd

from auf_bench.experiments.runner.jobs import Record
from auf_bench.experiments.runner.memory import watch_memory
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.registry import build_method, method_class
from auf_bench.problem.decisions import checked

_CONTEXTS_PER_SEARCH = 256  # bounds the oracle's memory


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
        estimates = {
            "estimate": decisions.estimate,
            "low": decisions.low,
            "high": decisions.high,
            "no_action_estimate": decisions.no_action,
        }
        return {
            **costs,
            "peak_memory_mb": memory,
            "success": scenario.worlds.score(decisions.actions).tolist(),
            **{key: values.tolist() for key, values in estimates.items() if values is not None},
            "is_probability": decisions.is_probability and decisions.estimate is not None,
            "note": decisions.notes,
            "actions": _json_rows(decisions.actions),
            "warnings": decisions.warnings,
        }

    return work


def prepare_oracle(scenario: Scenario) -> Callable[[], Record]:
    """The record has the success of doing nothing too, and is the cell of the method `oracle`."""
    from auf_bench.benchmarks.oracle import best_actions  # planning does without scipy.stats

    def work() -> Record:
        contexts, rng = scenario.contexts, scenario.rng("oracle")
        start = time.perf_counter()
        blocks = [
            best_actions(scenario.benchmark, contexts.iloc[i : i + _CONTEXTS_PER_SEARCH], rng)[0]
            for i in range(0, len(contexts), _CONTEXTS_PER_SEARCH)
        ]
        seconds = time.perf_counter() - start
        actions = pd.concat(blocks, ignore_index=True)
        return {
            "fit_seconds": 0.0,
            "decide_seconds": seconds,
            "success": scenario.worlds.score(actions).tolist(),
            "actions": _json_rows(actions),
            "no_action": scenario.no_action.tolist(),
            "context_values": _json_rows(contexts),
        }

    return work


def _json_rows(table: pd.DataFrame) -> list[str]:
    """Each row as a JSON object, without its missing values."""
    return [
        json.dumps({k: v for k, v in row.items() if not pd.isna(v)}, ensure_ascii=False)
        for row in table.reset_index(drop=True).to_dict("index").values()
    ]
