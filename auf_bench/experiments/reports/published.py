"""Published figures beside ours, with a verdict on each."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.display.table import NOTHING, TextTable, share
from auf_bench.errors import listed
from auf_bench.experiments.reports.statistics import REPLAYS, normal_range, replay_range
from auf_bench.experiments.reports.summary import GROUP, Summary, Sweep
from auf_bench.specs.builtin import DATA, built_in
from auf_bench.specs.documents import read_document

_ROUNDING = 1e-5  # relative: a grid typed to six digits has the published ratios

_Z95 = 1.96
_FIRST = "CME"  # the paper of Table 1
TITLE = "Published against measured"
COLUMNS = (
    *("benchmark", "method", "published_method", "published", "published_sd", "measured"),
    *("measured_low", "measured_high", "replay_low", "replay_high", "oracle", "verdict"),
    "paper",
)


@cache
def from_paper(section: str) -> Any:
    """A section of the package's `data/published.yaml`."""
    return read_document(DATA / "published.yaml").data[section]


class Published(NamedTuple):
    """A published mean, and how its paper measured it."""

    paper: str
    mean: float
    deviation: float
    protocol: dict[str, Any]


def is_built_in(summary: Summary, benchmark: str) -> bool:
    """By content, since a user's own file may share a built-in's name."""
    return _is_setting(_entry(summary, benchmark), benchmark, {})


def _entry(summary: Summary, benchmark: str) -> dict[str, Any]:
    return next((entry for entry in summary.spec["benchmarks"] if entry["name"] == benchmark), {})


def _is_setting(entry: dict[str, Any], name: str, params: dict[str, float]) -> bool:
    # This loads scipy.stats and scipy.optimize, which most reports do without.
    from auf_bench.benchmarks.loading import load_benchmark

    return (
        entry.get("file", entry.get("name")) == name
        and name in built_in("benchmark")
        and params.items() <= entry.get("parameters", {}).items()
        and load_benchmark(built_in("benchmark")[name], params).digest == entry["digest"]
    )


def _figures(entry: dict[str, Any]) -> dict[str, Published]:
    """All that is published for one of an experiment's benchmarks, by the method's name."""
    found: dict[str, Published] = {}
    for paper, content in from_paper("others").items():
        for row in content["figures"]:
            if _is_setting(entry, row["benchmark"], row.get("params", {})):
                protocol = content["protocol"]
                found |= {
                    k: Published(paper, v, np.nan, protocol) for k, v in row["success"].items()
                }
    for name, row in from_paper("table1").items():
        if _is_setting(entry, name, {}):
            found |= {
                k: Published(_FIRST, m, sd, from_paper("protocol")) for k, (m, sd) in row.items()
            }
    return found


def verdicts(summary: Summary) -> pd.DataFrame:
    """A row of COLUMNS for each cell that a paper and this experiment both have."""
    table = {name: _figures(_entry(summary, name)) for name in summary.benchmarks}
    chances = dict(iter(summary.results.decisions.groupby(GROUP)["success"]))
    rows = []
    for group in summary.groups.to_dict("records"):
        benchmark, label, size = cell = tuple(group[key] for key in GROUP)
        # As the data file spells it, so that the paper's "No action" and "Grad-Rh" work too.
        name = "-".join(summary.spec["published"].get(label, "").lower().split())
        if not (figure := table[benchmark].get(name)) or size != figure.protocol["n_train"]:
            continue
        low, high, verdict = np.nan, np.nan, "unfinished"
        if not group["partial"] and cell in chances:
            low, high = _replayed(
                figure, chances[cell].to_numpy(dtype=float), group["success_margin"]
            )
            verdict = "above" if figure.mean > high else "below" if figure.mean < low else "agrees"
        ends = group["success"] + np.array([-1, 1]) * group["success_margin"]
        ours = (group["success"], *ends, low, high, group["oracle"], verdict)
        rows.append((benchmark, label, name, figure.mean, figure.deviation, *ours, figure.paper))
    return pd.DataFrame(rows, columns=COLUMNS)


def _replayed(figure: Published, chances: Array, our_margin: float) -> tuple[float, float]:
    protocol = figure.protocol
    if figure.paper == _FIRST:
        # Sorted, so that the order of a spec's seeds cannot turn a verdict.
        rng = np.random.default_rng(0)
        return replay_range(np.sort(chances), protocol["seeds"], protocol["trials"], rng)
    # Few seeds can agree by luck, so our error is at least that of the contexts.
    ours = np.fmax(our_margin / _Z95, chances.std() / np.sqrt(len(chances)))
    other = np.hypot(ours, protocol.get("setting_error", 0))
    low, high = normal_range(chances, protocol["contexts"], protocol["trials"], other)
    return max(low - protocol["rounding"], 0), min(high + protocol["rounding"], 1)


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
    protocol, papers = from_paper("protocol"), from_paper("others")
    counts = ", ".join(f"{name} {count}" for name, count in rows["verdict"].value_counts().items())
    said = [
        f"Verdicts: {counts}." if counts else "No cell of this experiment has a published figure.",
        "Published is the paper's mean, ± its standard deviation where we have that; measured is "
        "our mean ± the half-width of its 95% interval. The published mean agrees if it lies in "
        "the replayed range, and is otherwise above or below it.",
    ]
    if rows.empty or _FIRST in set(rows["paper"]):
        said.append(
            f"Replayed is the central 95% of {REPLAYS:,} replays of the paper's protocol "
            f"({protocol['seeds']} seeds, one context each, {protocol['trials']} trials) on our "
            f"results. Only the paper's built-in benchmarks at N = {protocol['n_train']:,} are "
            "compared."
        )
    if later := [name for name in papers if name in set(rows["paper"])]:
        said.append(
            f"For {listed(later)}, replayed is the 95% range of what the paper's protocol would "
            "report on our results, with our own error and its rounding added."
        )
        said += [f"{name}: {papers[name]['note']}" for name in later]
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
