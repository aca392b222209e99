"""What every cell of a scenario is measured against: doing nothing, and the oracle."""

import time
from collections.abc import Callable

import pandas as pd

from auf_bench.benchmarks.oracle import best_actions
from auf_bench.experiments.runner.jobs import Record
from auf_bench.experiments.runner.records import json_rows
from auf_bench.experiments.runner.scenario import Scenario

_CONTEXTS_PER_SEARCH = 256  # bounds the oracle's memory


def prepare(scenario: Scenario) -> Callable[[], Record]:
    """The record is also the cell of the method `oracle`."""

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
            "actions": json_rows(actions),
            "no_action": scenario.no_action.tolist(),
            "context_values": json_rows(contexts),
        }

    return work
