"""Speed benchmarks: `python -m auf_bench.speed`. Every figure comes from a fresh process."""
