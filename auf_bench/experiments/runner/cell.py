"""One cell: fit a method, let it decide, and score what it chose."""

import pickle
import time
from collections.abc import Callable
from typing import Any

from auf_bench.experiments.runner.jobs import Record
from auf_bench.experiments.runner.memory import watch_memory
from auf_bench.experiments.runner.records import json_rows
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.registry import build_method, method_class
from auf_bench.problem.decisions import checked


def prepare(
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
            "actions": json_rows(decisions.actions),
            "warnings": decisions.warnings,
        }

    return work
