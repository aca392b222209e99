"""Every method and command, on small and large inputs, from the command line and from Python."""

from collections.abc import Iterator
from pathlib import Path

from auf_bench.speed.process import duration, timed, trial

_METHODS = ("cme", "cme-single", "cme-chain", "care", "micns", "qwz23", "grad-rh")
_TINY = "{{benchmarks: [bank], methods: [no-action, care], n_train: {}, seeds: 50, contexts: 2}}"
_EVEN = "benchmarks: [non-syn1, non-syn2]\nmethods: [cme-chain]\nseeds: 28\n"

_FIT = """
import auf_bench, pandas as pd
history, new = pd.read_csv("{}"), pd.read_csv("{}")
auf_bench.fit(auf_bench.load_task("non-syn1"), history).recommend(new)
"""


def _wide(folder: Path) -> str:
    """Write a benchmark with 30 context columns and 8 actions."""
    contexts, actions = [f"x{i}" for i in range(30)], [f"a{j}" for j in range(8)]
    misses = " - ".join(f"0.2 * (a{j} - 0.5 * tanh(x{j} + x{j + 8}))**2" for j in range(8))
    lines = [
        "variables:",
        *(f"  {name}: normal(0, 1)" for name in (*contexts, "u")),
        *(f"  a{j}: 0.3 * x{j} + 0.3 * u + normal(0, 0.7)" for j in range(8)),
        f"  y: 0.05 * ({' + '.join(contexts)}) + 0.3 * u - {misses} + normal(0, 0.3)",
        f"context: [{', '.join(contexts)}]",
        "actions:",
        *(f"  {name}: {{min: -1.5, max: 1.5}}" for name in actions),
        "goal: [y >= -0.3]",
    ]
    (folder / "wide.yaml").write_text("\n".join(lines), encoding="utf-8")
    return "wide.yaml"


def methods(folder: Path) -> Iterator[list[str]]:
    shapes = {
        "`non-syn1`, N = 1,000": ("non-syn1", 1000, 200),
        "`non-syn1`, N = 100,000": ("non-syn1", 100_000, 200),
        "`nhanes`, N = 1,000": ("nhanes", 1000, 50),
        "30 contexts, 8 actions, N = 10,000": (_wide(folder), 10_000, 50),
    }
    yield ["Fit; each decision", *shapes]
    for method in _METHODS:
        cells = []
        for benchmark, rows, contexts in shapes.values():
            took = trial(folder, method, benchmark, rows, contexts)
            cells.append(
                f"{duration(took.fit_seconds)}; {duration(took.decide_seconds / contexts)}"
            )
        yield [f"`{method}`", *cells]


def _command(folder: Path, line: str, note: str = "") -> list[str]:
    timing = timed(["-m", "auf_bench", *line.split()], folder)
    return [f"`{line}`{note}", duration(timing.seconds), f"{timing.peak_mb:,.0f}"]


def _script(folder: Path, label: str, code: str) -> list[str]:
    timing = timed(["-c", code], folder)
    return [label, duration(timing.seconds), f"{timing.peak_mb:,.0f}"]


def commands(folder: Path) -> Iterator[list[str]]:
    (folder / "tiny.yaml").write_text(_TINY.format(list(range(50, 150))), encoding="utf-8")
    yield ["Command", "Time", "Peak MB"]
    yield _command(folder, "--help")
    yield _command(folder, "list")
    for rows in (1000, 1_000_000):
        yield _command(folder, f"sample non-syn1 --rows {rows} --seed 0 --out {rows}.csv")
        yield _command(folder, f"derive non-syn1 --data {rows}.csv --out {rows}.yaml")
    yield _command(folder, "run quick --out quick")
    yield _script(folder, '`auf_bench.run("quick")`', 'import auf_bench; auf_bench.run("quick")')
    yield _command(folder, "report quick")
    yield _command(folder, "check quick --against quick")
    yield _command(folder, "run tiny.yaml --out tiny", ", 10,000 cells")
    yield _command(folder, "run tiny.yaml --out tiny", ", all saved")
    yield _command(folder, "report tiny")
    yield _command(folder, "check tiny --against tiny")


def recommending(folder: Path) -> Iterator[list[str]]:
    for rows in (100, 1000, 10_000, 100_000, 1_000_000):
        _command(folder, f"sample non-syn1 --rows {rows} --seed {rows} --out {rows}.csv")
    yield ["History rows, new rows", "Time", "Peak MB"]
    sizes = [(1000, 100), (100_000, 100), (1_000_000, 100), (1000, 10_000), (1000, 100_000)]
    for history, new in sizes:
        line = f"recommend non-syn1 --data {history}.csv --for {new}.csv --out {history}-{new}.csv"
        yield [f"{history:,}; {new:,}", *_command(folder, line)[1:]]
    line = "recommend non-syn1 --data 1000.csv --for 100.csv --out plan.csv --report page.html"
    yield ["1,000; 100, with `--report`", *_command(folder, line)[1:]]
    yield ["`score` of 10,000 rows", *_command(folder, "score non-syn1 --plan 1000-10000.csv")[1:]]
    for history in (1000, 1_000_000):
        code = _FIT.format(f"{history}.csv", "100.csv")
        yield _script(folder, f"{history:,}; 100, by `auf_bench.fit`", code)


def workers(folder: Path) -> Iterator[list[str]]:
    (folder / "even.yaml").write_text(_EVEN, encoding="utf-8")
    yield ["Workers", "Time", "Times faster"]
    seconds: list[float] = []
    for jobs in ("1", "2"):
        arguments = ["-m", "auf_bench", "run", "even.yaml", "--out", jobs, "--jobs", jobs]
        seconds.append(timed(arguments, folder).seconds)
        yield [jobs, duration(seconds[-1]), f"{seconds[0] / seconds[-1]:.2f}"]
