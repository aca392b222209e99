"""Time every method and command on small and large inputs, and print Markdown tables."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from auf_bench.errors import unknown
from auf_bench.speed.process import Trial, duration, timed, trial

_PEER = "auf_bench.speed.peer:Rehearsal"
_CONTEXTS = 1000
_BESIDE = ["Measure", "Ours", "`rehearsal`", "Times faster", "Peak MB, ours; theirs", "Success"]

_METHODS = ("cme", "cme-single", "cme-chain", "care", "micns", "qwz23", "grad-rh")
_TINY = "{{benchmarks: [bank], methods: [no-action, care], n_train: {}, seeds: 50, contexts: 2}}"
_EVEN = "benchmarks: [non-syn1, non-syn2]\nmethods: [cme-chain]\nseeds: 14\n"

_RUN = 'import auf_bench; auf_bench.run("quick")'
_FIT = """
import auf_bench, pandas as pd
history, new = pd.read_csv("{}"), pd.read_csv("{}")
auf_bench.fit(auf_bench.load_task("non-syn1"), history).recommend(new)
"""


def _require_peer() -> None:
    if find_spec("rehearsal") is None:
        raise SystemExit("The comparison needs the authors' package: pip install '.[peer]'")


def beside_peer(folder: Path) -> Iterator[list[str]]:
    """Our kernel methods beside the authors' package, on the same rows of `non-syn1`."""
    _require_peer()
    run = partial(trial, folder, benchmark="non-syn1")
    yield _BESIDE

    theirs = run(_PEER, rows=1000, contexts=_CONTEXTS)
    ours = run("cme", rows=1000, contexts=_CONTEXTS)
    each = (ours.decide_seconds / _CONTEXTS, theirs.decide_seconds / _CONTEXTS)
    yield _row("`cme` decision, N = 1,000, batch of 1,000", ours, theirs, each)
    ours = run("cme-chain", rows=1000, contexts=_CONTEXTS)
    whole = (ours.fit_seconds + ours.decide_seconds, theirs.fit_seconds + theirs.decide_seconds)
    yield _row("`cme-chain` fit and 1,000 decisions, N = 1,000", ours, theirs, whole)

    # From here on each of their decisions takes seconds, so only fits are compared.
    theirs = run(_PEER, rows=4000, contexts=0)
    ours = run("cme", rows=4000, contexts=0, rank="exact")
    yield _row("`cme` exact fit, N = 4,000", ours, theirs)
    theirs = run(_PEER, rows=10_000, contexts=0)
    for rank in ("exact", "auto"):
        ours = run("cme", rows=10_000, contexts=_CONTEXTS, rank=rank)
        yield _row(f"`cme` {rank} fit, N = 10,000", ours, theirs)
    for method in ("cme", "cme-chain"):
        ours = run(method, rows=1_000_000, contexts=_CONTEXTS)
        yield _row(f"`{method}` fit, N = 1,000,000, beside their 10,000", ours, theirs)


def beside_olem(folder: Path) -> Iterator[list[str]]:
    """`olem-rh` beside the authors' package, whose defaults are Gaussian and linear."""
    _require_peer()
    run, n = partial(trial, folder, benchmark="bermuda-joint", rows=1000), 50
    yield _BESIDE
    theirs = run("auf_bench.speed.peer:OrderRehearsal", contexts=n)
    alike: dict[str, Any] = {"entropy": "gaussian", "form": "linear"}
    for label, contexts, params in (
        ("their settings, batch of 50", n, alike),
        ("their settings, one context", 1, alike),
        ("our networks, batch of 50", n, {"form": "network"}),
        ("our defaults, batch of 50", n, {}),
    ):
        ours = run("olem-rh", contexts=contexts, **params)
        each = (ours.decide_seconds / contexts, theirs.decide_seconds / n)
        yield _row(f"Decision, {label}", ours, theirs, each)
    whole = (ours.fit_seconds + ours.decide_seconds, theirs.fit_seconds + theirs.decide_seconds)
    yield _row("Fit and 50 decisions, our defaults", ours, theirs, whole)


def beside_staged(folder: Path) -> Iterator[list[str]]:
    """`msr`, `gmur` and `farmur` beside the authors' package, by the time for a whole episode."""
    _require_peer()
    yield _BESIDE
    for method, params, benchmark, peer, settings, n in (
        ("msr", {"lookahead": True}, "bermuda-staged", "StageRehearsal", {}, 50),
        ("gmur", {}, "bermuda-lagged", "RoundRehearsal", {"variant": "gmur"}, 500),
        ("farmur", {}, "bermuda-lagged", "RoundRehearsal", {"variant": "farmur"}, 500),
    ):
        theirs = trial(folder, f"auf_bench.speed.peer:{peer}", benchmark, 1000, n, **settings)
        for size, label in ((n, f"batch of {n}"), (1, "alone")):
            ours = trial(folder, method, benchmark, 1000, size, **params)
            each = (ours.decide_seconds / size, theirs.decide_seconds / n)
            row = _row(f"`{method}` episode, {label}", ours, theirs, each)
            yield row if size == n else [*row[:-1], ""]


def _row(
    measure: str, ours: Trial, theirs: Trial, seconds: tuple[float, float] | None = None
) -> list[str]:
    mine, other = seconds or (ours.fit_seconds, theirs.fit_seconds)
    return [
        measure,
        duration(mine),
        duration(other),
        f"{other / mine:.3g}",
        f"{ours.peak_mb:,.0f}; {theirs.peak_mb:,.0f}",
        "; ".join(f"{side.success:.3f}" for side in (ours, theirs) if side.success >= 0),
    ]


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
            each = took.decide_seconds / contexts
            cells.append(f"{duration(took.fit_seconds)}; {duration(each)}")
        yield [f"`{method}`", *cells]


def _command(folder: Path, line: str, note: str = "") -> list[str]:
    return _python(folder, f"`{line}`{note}", "-m", "auf_bench", *line.split())


def _python(folder: Path, label: str, *arguments: str) -> list[str]:
    timing = timed(list(arguments), folder)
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
    yield _python(folder, '`auf_bench.run("quick")`', "-c", _RUN)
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
    sizes = [(1000, 100), (100_000, 100), (1_000_000, 100), (1000, 1000), (1000, 10_000)]
    for history, new in sizes:
        line = f"recommend non-syn1 --data {history}.csv --for {new}.csv --out {history}-{new}.csv"
        yield [f"{history:,}; {new:,}", *_command(folder, line)[1:]]
    line = "recommend non-syn1 --data 1000.csv --for 100.csv --out plan.csv --report page.html"
    yield ["1,000; 100, with `--report`", *_command(folder, line)[1:]]
    yield ["`score` of 10,000 rows", *_command(folder, "score non-syn1 --plan 1000-10000.csv")[1:]]
    for history in (1000, 1_000_000):
        code = _FIT.format(f"{history}.csv", "100.csv")
        yield _python(folder, f"{history:,}; 100, by `auf_bench.fit`", "-c", code)


def workers(folder: Path) -> Iterator[list[str]]:
    (folder / "even.yaml").write_text(_EVEN, encoding="utf-8")
    yield ["Workers", "Time", "Times faster"]
    seconds: list[float] = []
    for jobs in ("1", "2"):
        arguments = ["-m", "auf_bench", "run", "even.yaml", "--out", jobs, "--jobs", jobs]
        seconds.append(timed(arguments, folder).seconds)
        yield [jobs, duration(seconds[-1]), f"{seconds[0] / seconds[-1]:.2f}"]


# Each part gets a scratch folder, and yields its header and then its rows as they are measured.
PARTS: dict[str, Callable[[Path], Iterator[list[str]]]] = {
    "peer": beside_peer,
    "olem": beside_olem,
    "staged": beside_staged,
    "methods": methods,
    "commands": commands,
    "recommend": recommending,
    "workers": workers,
}


def main(parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None) -> None:
    for name in parts or []:
        if name not in PARTS:
            raise typer.BadParameter(unknown("part", name, PARTS))
    for name in parts or PARTS:
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory() as folder:
            for index, row in enumerate(PARTS[name](Path(folder))):
                print(f"| {' | '.join(row)} |", flush=True)
                if index == 0:
                    print("| --- " * len(row) + "|")


if __name__ == "__main__":
    typer.run(main)
