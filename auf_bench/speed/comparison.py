"""Our kernel methods beside the authors' package, on the same rows of `non-syn1`."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from auf_bench.speed.process import Trial, duration, trial

_PEER = "auf_bench.speed.peer:Rehearsal"
_CONTEXTS = 1000


def beside_peer(folder: Path) -> Iterator[list[str]]:
    if find_spec("rehearsal") is None:
        raise SystemExit("The comparison needs the authors' package: pip install '.[peer]'")
    run = partial(trial, folder, benchmark="non-syn1")
    yield ["Measure", "Ours", "`rehearsal`", "Times faster", "Peak MB, ours; theirs", "Success"]

    theirs = run(_PEER, rows=1000, contexts=_CONTEXTS)
    ours = run("cme", rows=1000, contexts=_CONTEXTS)
    each = (ours.decide_seconds / _CONTEXTS, theirs.decide_seconds / _CONTEXTS)
    yield _row("`cme` decision, N = 1,000, batch of 1,000", ours, theirs, each)
    ours = run("cme-chain", rows=1000, contexts=_CONTEXTS)
    whole = (ours.fit_seconds + ours.decide_seconds, theirs.fit_seconds + theirs.decide_seconds)
    yield _row("`cme-chain` fit and 1,000 decisions, N = 1,000", ours, theirs, whole)

    # From here on each of their decisions takes seconds, so only fits are compared.
    theirs = run(_PEER, rows=4000, contexts=0)
    yield _row(
        "`cme` exact fit, N = 4,000", run("cme", rows=4000, contexts=0, rank="exact"), theirs
    )
    theirs = run(_PEER, rows=10_000, contexts=0)
    for rank in ("exact", "auto"):
        ours = run("cme", rows=10_000, contexts=_CONTEXTS, rank=rank)
        yield _row(f"`cme` {rank} fit, N = 10,000", ours, theirs)
    for method in ("cme", "cme-chain"):
        ours = run(method, rows=1_000_000, contexts=_CONTEXTS)
        yield _row(f"`{method}` fit, N = 1,000,000, beside their 10,000", ours, theirs)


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
