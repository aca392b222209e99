"""The oracle for stages and rounds: a policy that is planned on the true equations.

It sees only what a method sees, and plays the same episodes. So its value is never above the true
optimum. It equals that, up to simulation error, where the plan `is_exact`.
"""

from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.ceiling.induction import TrueInduction
from auf_bench.benchmarks.ceiling.linear import Steering
from auf_bench.numerics.seeds import rng_for

_latest: dict[str, TrueInduction | Steering] = {}


def best_policy(benchmark: Benchmark) -> TrueInduction | Steering:
    """The plan depends on the benchmark alone, so the latest one is kept for its other seeds."""
    if not benchmark.digest or benchmark.digest not in _latest:
        rng = rng_for(benchmark.stream, "ceiling")
        policy = Steering.if_optimal(benchmark, rng) or TrueInduction.solve(benchmark, rng)
        _latest.clear()
        _latest[benchmark.digest] = policy
    return _latest[benchmark.digest]
