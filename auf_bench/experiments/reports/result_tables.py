"""The tables of an experiment, as text."""

import numpy as np
import pandas as pd

from auf_bench.display.table import NOTHING, TextTable, amount, settings_text, share
from auf_bench.experiments.reports.statistics import mean_intervals
from auf_bench.experiments.reports.summary import GROUP, Summary

_AMOUNTS = ("fit_seconds", "decide_seconds", "peak_memory_mb")
_MAIN, _SIGNED = ("success", "regret"), ("gain", "behind")
_CSV_NAMES = {"gain": "gain_over_no_action", "behind": "difference_from_leader"}

# The title and the note of each measure's table.
_HEADINGS = {
    "success": (
        "Success",
        "The chance of meeting the goal: the mean over seeds ± the half-width of its 95% interval. "
        "The best method of a column, the oracle aside, is in bold.",
    ),
    "regret": ("Regret", "The oracle's success less the method's, on the same seeds."),
    "behind": (
        "Against the leading method",
        "Success less the leader's, paired by seed. Bold where the 95% interval excludes zero. "
        "The leader is picked on these same seeds, and no interval is widened for the number of "
        "comparisons.",
    ),
    "gain": (
        "Against no action",
        "Success less that of doing nothing, paired by seed. Bold as above.",
    ),
    "estimate_error": (
        "Error of the estimate",
        "The mean absolute gap between a method's own estimate and the truth.",
    ),
    "coverage": (
        "Coverage of the intervals",
        "The share of decisions whose 90% interval holds the true chance.",
    ),
    "interval_width": ("Width of the intervals", ""),
    "fit_seconds": ("Seconds to fit", ""),
    "decide_seconds": ("Seconds to decide all of a seed's contexts", ""),
    "peak_memory_mb": ("Peak memory, MB", ""),
}


def numbers(summary: Summary) -> pd.DataFrame:
    """A row per benchmark, method and size, for further analysis."""
    groups = summary.groups
    table = groups[[*GROUP, "ok", "failed", "missing"]].rename(columns={"ok": "seeds"})
    for measure in (*_MAIN, *_SIGNED):
        name, margin = _CSV_NAMES.get(measure, measure), groups[f"{measure}_margin"]
        table[name] = groups[measure]
        table[f"{name}_low"] = groups[measure] - margin
        table[f"{name}_high"] = groups[measure] + margin
    means = ["no_action", "oracle", "estimate_error", "coverage", "interval_width", *_AMOUNTS]
    return table.join(groups[means]).round(6)


def overview(summary: Summary) -> pd.DataFrame:
    """A row per benchmark, method and size, narrow enough for a terminal."""
    columns = {measure: _texts(summary.groups, measure) for measure in _MAIN}
    return _keys(summary, summary.groups, "benchmark", "method").assign(**columns)


def by_benchmark(summary: Summary, *measures: str) -> list[TextTable]:
    """A table for each measure that some method gives: methods down, and benchmarks across."""
    tables = []
    for measure in measures:
        groups = summary.groups
        if measure not in _MAIN:
            groups = groups[groups.groupby("method")[measure].transform("count") > 0]
        if not groups.empty:
            tables.append(_pivot(summary, groups, measure))
    return tables


def _pivot(summary: Summary, groups: pd.DataFrame, measure: str) -> TextTable:
    significant = groups[measure].abs() > groups[f"{measure}_margin"]
    long = groups.assign(
        text=_texts(groups, measure),
        bold=significant if measure in _SIGNED else groups["leads"] & (measure in _MAIN),
        method=pd.Categorical(groups["method"], summary.methods),
    ).set_index(["n_train", "method", "benchmark"])
    texts, bold = (long[c].unstack().reindex(columns=summary.benchmarks) for c in ("text", "bold"))
    keys = _keys(summary, texts.index.to_frame(), "method")
    cells = pd.concat([keys, texts.fillna(NOTHING)], axis=1)
    marked = frozenset((row, column + keys.shape[1]) for row, column in np.argwhere(bold.eq(True)))
    title, note = _HEADINGS[measure]
    return TextTable(title, cells, keys.shape[1], note, marked)


def ranking(summary: Summary) -> TextTable:
    ranks = summary.ranking
    unfinished = [f"unfinished ({r.ok}/{r.planned} cells)" for r in ranks.itertuples()]
    means = list(map(share, ranks["regret"], ranks["regret_margin"]))
    cells = _keys(summary, ranks, "method")
    keys = cells.shape[1] + 1
    cells.insert(0, "place", [amount(p).partition(".")[0] for p in ranks["place"]])
    cells["mean regret"] = np.where(ranks["place"].notna(), means, unfinished)
    cells["worst regret"] = list(map(share, ranks["worst"]))
    cells["leads on"] = [f"{count} of {len(summary.benchmarks)}" for count in ranks["leads"]]
    note = (
        "By regret, averaged over the benchmarks with equal weights, ± the half-width of its 95% "
        "interval. A method with a failed or missing cell has no place."
    )
    return TextTable("Ranking", cells, keys, note)


def messages(summary: Summary) -> list[TextTable]:
    """The methods' warnings and the causes of unfinished cells, each with its count of cells."""
    cells = summary.cells.fillna({"warnings": "", "error": "not run yet"})
    warned = cells.assign(warning=cells["warnings"].str.split(" | ", regex=False))
    unfinished = cells.assign(cause=cells["error"].replace("", "failed"))[cells["status"] != "ok"]
    tables = []
    for title, rows, column in (
        ("Warnings from the methods", warned.explode("warning"), "warning"),
        ("Failed and missing cells", unfinished, "cause"),
    ):
        counts = rows[rows[column] != ""].groupby(["benchmark", "method", column], sort=False)
        if len(counts):
            tables.append(TextTable(title, counts.size().reset_index(name="cells"), keys=3))
    return tables


def setup(summary: Summary) -> list[TextTable]:
    """What was run: the size of each benchmark, and the parameters of each label."""
    sizes = [
        (b["name"], settings_text(b["seeds"]), f"{b['contexts']:,}", f"{b['draws']:,}")
        for b in summary.spec["benchmarks"]
    ]
    methods = [
        (label, entry["name"], settings_text(params)[1:-1] or "defaults")
        for label, entry in summary.entries.items()
        for params in [entry["params"] | {f"on {b}": p for b, p in entry["per_benchmark"].items()}]
    ]
    rows = f"Training rows: {'; '.join(f'{size:,}' for size in summary.sizes)}."
    benchmarks = pd.DataFrame(sizes, columns=["benchmark", "seeds", "contexts", "draws"])
    return [
        TextTable("Benchmarks", benchmarks, 2, rows),
        TextTable("Methods", pd.DataFrame(methods, columns=["label", "method", "parameters"]), 3),
    ]


def _keys(summary: Summary, rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    keys = rows[list(names)]
    return keys.assign(N=rows["n_train"].map("{:,}".format)) if len(summary.sizes) > 1 else keys


def _texts(groups: pd.DataFrame, measure: str) -> list[str]:
    """Each group's measure. A mean of only some of its seeds says so, as in `[18/20]`."""
    columns = [measure, f"{measure}_margin", "ok", "planned", "failed", "leads"]
    texts = []
    for mean, margin, ok, planned, failed, leads in groups[columns].itertuples(index=False):
        text = amount(mean) if measure in _AMOUNTS else share(mean, margin, measure in _SIGNED)
        if not ok:
            text = "failed" if failed else "missing"
        elif ok < planned:
            text += f" [{ok}/{planned}]"
        texts.append("leader" if leads and measure == "behind" else text)
    return texts


def mean_texts(rows: pd.DataFrame, by: str, value: str) -> "pd.Series[str]":
    """Each group's mean ± the margin of its 95% interval. One seed gives no margin."""
    means = mean_intervals(rows.dropna(subset=value), [by], value)
    return pd.Series(list(map(share, means["mean"], means["margin"])), means.index, dtype=str)


def caveats(summary: Summary) -> list[str]:
    """What a reader must know before trusting any number of this experiment."""
    groups, notes = summary.groups, []
    failed, missing, planned = groups[["failed", "missing", "planned"]].sum()
    if failed or missing:
        notes.append(
            f"Of {planned:,} cells, {failed:,} failed and {missing:,} have not run. A mean marked "
            "[k/n] covers only k of its n seeds, and may flatter the method."
        )
    if (groups["ok"] == 1).any():
        notes.append("A mean of one seed has no interval.")
    for benchmark in summary.spec["benchmarks"]:
        if hidden := benchmark["hidden_confounders"]:
            notes.append(
                f"The benchmark {benchmark['name']} hides a confounder of an action "
                f"({', '.join(hidden)}). No method sees it, so the assumption that all confounders "
                "are observed fails there, and estimates may be biased however many rows there are."
            )
    return notes
