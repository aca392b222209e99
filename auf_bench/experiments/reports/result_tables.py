"""The tables of an experiment, as text."""

import numpy as np
import pandas as pd

from auf_bench.display.table import NOTHING, TextTable, amount, settings_text, share
from auf_bench.experiments.reports.summary import GROUP, Summary

_AMOUNTS = {"fit_seconds", "decide_seconds", "peak_memory_mb"}
_SIGNED = {"gain", "behind"}
_INTERVAL_COLUMNS = ("success", "regret", "gain", "behind")
_CSV_NAMES = {"gain": "gain_over_no_action", "behind": "difference_from_leader"}


def numbers(summary: Summary) -> pd.DataFrame:
    """A row per benchmark, method and size, for further analysis."""
    groups = summary.groups
    table = groups[[*GROUP, "ok", "failed", "missing"]].rename(columns={"ok": "seeds"})
    for measure in _INTERVAL_COLUMNS:
        name, margin = _CSV_NAMES.get(measure, measure), groups[f"{measure}_margin"]
        table[name] = groups[measure]
        table[f"{name}_low"] = groups[measure] - margin
        table[f"{name}_high"] = groups[measure] + margin
    means = ["no_action", "oracle", "estimate_error", "coverage", "interval_width"]
    means += ["fit_seconds", "decide_seconds", "peak_memory_mb"]
    return table.join(groups[means]).round(6)


def overview(summary: Summary) -> pd.DataFrame:
    """A row per benchmark, method and size, narrow enough for a terminal."""
    columns = {"success": _texts(summary, "success"), "regret": _texts(summary, "regret")}
    return _keys(summary, summary.groups, "benchmark", "method").assign(**columns)


def success(summary: Summary) -> TextTable:
    note = (
        "The chance of meeting the goal: the mean over seeds ± the half-width of its 95% interval. "
        "The best method of a column, the oracle aside, is in bold."
    )
    return _pivot(summary, "success", "Success", note)


def regret(summary: Summary) -> TextTable:
    note = "The oracle's success less the method's, on the same seeds."
    return _pivot(summary, "regret", "Regret", note)


def differences(summary: Summary) -> list[TextTable]:
    behind = (
        "Success less the leader's, paired by seed. Bold where the 95% interval excludes zero. "
        "The leader is picked on these same seeds, and no interval is widened for the number of "
        "comparisons."
    )
    gain = "Success less that of doing nothing, paired by seed. Bold as above."
    tables = [
        _pivot(summary, "behind", "Against the leading method", behind),
        _pivot(summary, "gain", "Against no action", gain),
    ]
    return [table for table in tables if table.rows]


def estimates(summary: Summary) -> list[TextTable]:
    """How well the methods know their own success, for those that say."""
    error = "The mean absolute gap between a method's own estimate and the truth."
    coverage = "The share of decisions whose 90% interval holds the true chance."
    tables = [
        _pivot(summary, "estimate_error", "Error of the estimate", error),
        _pivot(summary, "coverage", "Coverage of the intervals", coverage),
        _pivot(summary, "interval_width", "Width of the intervals"),
    ]
    return [table for table in tables if table.rows]


def costs(summary: Summary) -> list[TextTable]:
    tables = [
        _pivot(summary, "fit_seconds", "Seconds to fit"),
        _pivot(summary, "decide_seconds", "Seconds to decide all of a seed's contexts"),
        _pivot(summary, "peak_memory_mb", "Peak memory, MB"),
    ]
    return [table for table in tables if table.rows]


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


def warnings(summary: Summary) -> TextTable:
    cells = summary.cells
    said = cells.assign(
        warning=cells["warnings"].fillna("").astype(str).str.split(" | ", regex=False)
    )
    return _messages("Warnings from the methods", said.explode("warning"), "warning")


def failures(summary: Summary) -> TextTable:
    cells = summary.cells[summary.cells["status"] != "ok"]
    cause = cells["error"].fillna("").astype(str).replace("", "failed")
    cause = cause.mask(cells["status"] == "missing", "not run yet")
    return _messages("Failed and missing cells", cells.assign(cause=cause), "cause")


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


def _messages(title: str, cells: pd.DataFrame, column: str) -> TextTable:
    keys = ["benchmark", "method", column]
    counts = cells[cells[column] != ""].groupby(keys, sort=False).size()
    return TextTable(title, counts.reset_index(name="cells"), keys=3)


def _keys(summary: Summary, rows: pd.DataFrame, *names: str) -> pd.DataFrame:
    keys = rows[list(names)]
    return keys.assign(N=rows["n_train"].map("{:,}".format)) if len(summary.sizes) > 1 else keys


def _texts(summary: Summary, measure: str) -> list[str]:
    """Each group's measure. A mean of only some of its seeds says so, as in `[18/20]`."""
    groups = summary.groups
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


def _pivot(summary: Summary, measure: str, title: str, note: str = "") -> TextTable:
    """A row per method (and size) and a column per benchmark."""
    groups = summary.groups.assign(text=_texts(summary, measure))
    if measure not in ("success", "regret"):
        groups = groups[groups.groupby("method")[measure].transform("count") > 0]
    rows = groups[["method", "n_train"]].drop_duplicates()
    order = {label: place for place, label in enumerate(summary.methods)}
    rows = rows.assign(place=rows["method"].map(order)).sort_values(["n_train", "place"])
    row = pd.MultiIndex.from_frame(rows[["method", "n_train"]]).get_indexer(
        pd.MultiIndex.from_frame(groups[["method", "n_train"]])
    )
    column = pd.Index(summary.benchmarks).get_indexer(pd.Index(groups["benchmark"]))
    body = np.full((len(rows), len(summary.benchmarks)), NOTHING, dtype=object)
    body[row, column] = groups["text"].to_numpy()
    keys = _keys(summary, rows, "method")
    marked = _marked(groups, measure).to_numpy(dtype=bool)
    bold = zip(row[marked].tolist(), (column[marked] + keys.shape[1]).tolist(), strict=True)
    cells = pd.DataFrame(np.hstack([keys.to_numpy(), body]), columns=[*keys, *summary.benchmarks])
    return TextTable(title, cells, keys.shape[1], note, frozenset(bold))


def _marked(groups: pd.DataFrame, measure: str) -> "pd.Series[bool]":
    if measure in _SIGNED:
        return groups[measure].abs() > groups[f"{measure}_margin"]
    return groups["leads"] & (measure in ("success", "regret"))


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
