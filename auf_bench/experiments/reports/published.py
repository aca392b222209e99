"""The paper's figures beside ours, with a verdict on each."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.display.table import NOTHING, TextTable, share
from auf_bench.experiments.reports.statistics import REPLAYS, replay_range
from auf_bench.experiments.reports.summary import GROUP, Summary, Sweep
from auf_bench.specs.builtin import DATA, built_in
from auf_bench.specs.documents import read_document

_ROUNDING = 1e-5  # relative: a grid typed to six digits has the published ratios

TITLE = "Published against measured"
COLUMNS = (
    *("benchmark", "method", "published_method", "published", "published_sd", "measured"),
    *("measured_low", "measured_high", "replay_low", "replay_high", "oracle", "verdict"),
)


@cache
def from_paper(section: str) -> Any:
    """A section of the package's `data/published.yaml`."""
    return read_document(DATA / "published.yaml").data[section]


def is_built_in(summary: Summary, benchmark: str) -> bool:
    """By content, since a user's own file may share a built-in's name."""
    # This loads scipy.stats and scipy.optimize, which most reports do without.
    from auf_bench.benchmarks.loading import load_benchmark

    path = built_in("benchmark").get(benchmark)
    digests = {entry["name"]: entry["digest"] for entry in summary.spec["benchmarks"]}
    return path is not None and load_benchmark(path).digest == digests.get(benchmark)


def verdicts(summary: Summary) -> pd.DataFrame:
    """A row of COLUMNS for each cell that the paper and this experiment both have."""
    paper, protocol = from_paper("table1"), from_paper("protocol")
    table = {b: paper[b] for b in summary.benchmarks if b in paper and is_built_in(summary, b)}
    chances = dict(iter(summary.results.decisions.groupby(GROUP)["success"]))
    rows = []
    for group in summary.groups.to_dict("records"):
        benchmark, label, size = cell = tuple(group[key] for key in GROUP)
        # As the data file spells it, so that the paper's "No action" and "Grad-Rh" work too.
        name = "-".join(summary.spec["published"].get(label, "").lower().split())
        if size != protocol["n_train"] or name not in table.get(benchmark, ()):
            continue
        mean, deviation = table[benchmark][name]
        low, high, verdict = np.nan, np.nan, "unfinished"
        if not group["partial"] and cell in chances:
            # Sorted, so that the order of a spec's seeds cannot turn a verdict.
            ours = np.sort(chances[cell].to_numpy(dtype=float))
            rng = np.random.default_rng(0)
            low, high = replay_range(ours, protocol["seeds"], protocol["trials"], rng)
            verdict = "above" if mean > high else "below" if mean < low else "agrees"
        ends = group["success"] + np.array([-1, 1]) * group["success_margin"]
        measured = (group["success"], *ends)
        theirs = (name, mean, deviation)
        rows.append((benchmark, label, *theirs, *measured, low, high, group["oracle"], verdict))
    return pd.DataFrame(rows, columns=COLUMNS)


def verdict_table(summary: Summary, rows: pd.DataFrame) -> TextTable:
    margins = rows["measured_high"] - rows["measured"]
    replayed = map("{:.3f} to {:.3f}".format, rows["replay_low"], rows["replay_high"])
    cells = rows[["benchmark", "method"]].assign(
        published=list(map(share, rows["published"], rows["published_sd"])),
        measured=list(map(share, rows["measured"], margins)),
        oracle=list(map(share, rows["oracle"])),
        replayed=np.where(rows["replay_low"].isna(), NOTHING, list(replayed)),
        verdict=rows["verdict"],
    )
    last = cells.shape[1] - 1
    bold = frozenset((int(row), last) for row in np.flatnonzero(rows["verdict"] != "agrees"))
    return TextTable(TITLE, cells, 2, " ".join(_explanation(summary, rows)), bold)


def _explanation(summary: Summary, rows: pd.DataFrame) -> list[str]:
    protocol = from_paper("protocol")
    counts = ", ".join(f"{name} {count}" for name, count in rows["verdict"].value_counts().items())
    said = [
        f"Verdicts: {counts}." if counts else "No cell of this experiment has a published figure.",
        "Published is the paper's mean ± standard deviation; measured is our mean ± the "
        f"half-width of its 95% interval. Replayed is the central 95% of {REPLAYS:,} replays of "
        f"the paper's protocol ({protocol['seeds']} seeds, one context each, {protocol['trials']} "
        "trials) on our results. The published mean agrees if it lies in that range, and is "
        "otherwise above or below it. Only the paper's built-in benchmarks at "
        f"N = {protocol['n_train']:,} are compared.",
    ]
    if others := [b for b in summary.benchmarks if b not in set(rows["benchmark"])]:
        said.append(f"Not compared: {', '.join(others)}.")
    return said


def published_ridge(summary: Summary, grid: Sweep) -> pd.DataFrame | None:
    """The published ridge table, if the grid is of cme, with its benchmark, size and multiples."""
    study, size = from_paper("ridge"), from_paper("protocol")["n_train"]
    if (grid.name, grid.benchmark, grid.n_train) != ("cme", study["benchmark"], size):
        return None
    multiples = np.array(study["multipliers"])
    for values in (np.unique(grid.rows[column]) for column in ("value0", "value1")):
        if len(values) != len(multiples) or np.ptp(np.log(values / multiples)) > _ROUNDING:
            return None
    table = pd.DataFrame(study["success"], multiples, multiples)
    return table if is_built_in(summary, grid.benchmark) else None


def beside_bank_case(table: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The bank case's summary with the paper's figures for each `choice`, and a note on them."""
    theirs = pd.DataFrame(from_paper("bank_case")).T.reindex(table["choice"])
    note = (
        "The paper does not state the borrower of its case study, so its figures show the pattern "
        "to expect, and not the values."
    )
    columns = {f"published {name}": theirs[name].to_numpy() for name in ("rate", "success")}
    return table.assign(**columns), note
