"""The child process of a trial: fit, decide and score, then print the times as JSON."""

import json
import math
import sys
import time
from typing import Any

from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.experiments.runner.scenario import Scenario
from auf_bench.methods.registry import build_method

_SEED, _DRAWS = 0, 200


def measure(
    name: str, params: dict[str, Any], source: str, n: int, contexts: int
) -> dict[str, float]:
    benchmark, method = load_benchmark(source), build_method(name, params)
    # One episode from each context, so that no first stage is shared.
    is_staged = benchmark.task.is_staged
    scenario = Scenario(benchmark, _SEED, max(contexts, 1), 1 if is_staged else _DRAWS)
    rows, new = scenario.rows(n), scenario.contexts
    start = time.perf_counter()
    policy: Any = method.fit(benchmark.task, rows, scenario.method_rng(n))
    fitted = time.perf_counter()
    if is_staged:
        played = scenario.episodes.play(policy)
        success = float(played.means.chance.mean())
        return {"fit_seconds": fitted - start, "decide_seconds": played.seconds, "success": success}
    decisions = policy.decide(new) if contexts else None
    decided = time.perf_counter()
    success = float(scenario.worlds.score(decisions.actions).mean()) if decisions else math.nan
    return {"fit_seconds": fitted - start, "decide_seconds": decided - fitted, "success": success}


if __name__ == "__main__":
    print(json.dumps(measure(*json.loads(sys.argv[1]))))
