"""The tables of an experiment, as text."""

import numpy as np
import pandas as pd

from auf_bench.display.table import NOTHING, TextTable, amount, places_for, settings_text, share
from auf_bench.errors import listed
from auf_bench.experiments.reports.statistics import mean_intervals
from auf_bench.experiments.reports.summary import GROUP, Summary
from auf_bench.experiments.runner.results import EXACT, LOWER_BOUND, OF_OBJECTIVE

_AMOUNTS = ("fit_seconds", "decide_seconds", "peak_memory_mb")
_MAIN, _SIGNED = ("value", "regret"), ("gain", "behind")
_OF_VALUE = (*_MAIN, *_SIGNED)
_IN_UNITS = ("expected", "cost", "expected_error", "expected_width")
_CSV_NAMES = {"gain": "gain_over_no_action", "behind": "difference_from_leader"}

# The title and the note of each measure's table.
_HEADINGS = {
    "value": (
        "{Value}",
        "{meaning}: the mean over seeds ± the half-width of its 95% interval. "
        "The best method of a column, the oracle aside, is in bold.",
    ),
    "regret": ("Regret", "The oracle's {value} less the method's, on the same seeds."),
    "share": (
        "Share of the best gain",
        "1 − regret / best gain, where the best gain is the oracle's over doing nothing.",
    ),
    "success": ("Success", "The chance of meeting the goal."),
    "shortfall": (
        "Shortfall",
        "The mean amount by which the chance is below what is enough, or below the oracle's if "
        "that is lower.",
    ),
    "expected": ("Expected quantity", "The true mean of what is maximised or minimised."),
    "cost": ("Cost", "The mean cost of a decision."),
    "expected_error": (
        "Error of the expected quantity",
        "The mean absolute gap between a method's estimate of it and the truth.",
    ),
    "expected_coverage": (
        "Coverage of the expected quantity",
        "The share of decisions whose 90% interval holds the true mean.",
    ),
    "expected_width": ("Width of the expected quantity's intervals", ""),
    "behind": (
        "Against the leading method",
        "{Value} less the leader's, paired by seed. Bold where the 95% interval excludes zero. "
        "The leader is picked on these same seeds, and no interval is widened for the number of "
        "comparisons.",
    ),
    "gain": (
        "Against no action",
        "{Value} less that of doing nothing, paired by seed. Bold as above.",
    ),
    "estimate_error": (
        "Error of the estimate",
        "The mean absolute gap between a method's own estimate and the truth.",
    ),
    "later_error": (
        "Error of the estimates at later stages",
        "Episodes in five bins by their estimate: the mean gap between a bin's estimate and its "
        "share of successes, over the stages after the first.",
    ),
    "reversed_edges": (
        "Reversed edges",
        "How many of the true edges run against the order that a method learnt. `results.csv` "
        "names them.",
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
    more = ["value", "share"] * bool(details(summary))
    for measure in ("success", "regret", *_SIGNED, *more):
        name, margin = _CSV_NAMES.get(measure, measure), groups[f"{measure}_margin"]
        table[name] = groups[measure]
        table[f"{name}_low"] = groups[measure] - margin
        table[f"{name}_high"] = groups[measure] + margin
    means = ["no_action", "oracle", "estimate_error", "coverage", "interval_width", *_AMOUNTS]
    means += [name for name in ("later_error", "reversed_edges") if groups[name].count()]
    if not more:
        return table.join(groups[means]).round(6)
    means += [name for name in OF_OBJECTIVE if name not in table]
    table = table.join(groups[means]).assign(objective=groups["benchmark"].map(summary.objectives))
    # Six places would erase an amount in small units.
    return table.round(6).where(groups["is_chance"], table)


def overview(summary: Summary) -> pd.DataFrame:
    """A row per benchmark, method and size, narrow enough for a terminal."""
    columns = {
        summary.value_name if measure == "value" else measure: _texts(
            summary.groups, measure, measure in _MAIN
        )
        for measure in (*_MAIN, *details(summary))
        if measure != "shortfall"
    }
    return _keys(summary, summary.groups, "benchmark", "method").assign(**columns)


def details(summary: Summary) -> list[str]:
    """The measures that some benchmark has beside its value and regret."""
    measures = ["share", "success", "shortfall", "expected"] * (not summary.is_chance) + ["cost"]
    return [measure for measure in measures if summary.groups[measure].count()]


def by_benchmark(summary: Summary, *measures: str) -> list[TextTable]:
    """A table for each measure that some method gives: methods down, and benchmarks across."""
    tables = []
    for measure in measures:
        groups = summary.groups
        if measure not in _MAIN:
            groups = groups[groups.groupby("method")[measure].transform("count") > 0]
            groups = groups[groups.groupby("benchmark")[measure].transform("count") > 0]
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
    shown = [name for name in summary.benchmarks if name in set(groups["benchmark"])]
    texts, bold = (long[c].unstack().reindex(columns=shown) for c in ("text", "bold"))
    keys = _keys(summary, texts.index.to_frame(), "method")
    cells = pd.concat([keys, texts.fillna(NOTHING)], axis=1)
    marked = frozenset((row, column + keys.shape[1]) for row, column in np.argwhere(bold.eq(True)))
    words = {"value": summary.value_name, "Value": summary.value_name.capitalize()}
    words["meaning"] = (
        "The chance of meeting the goal"
        if summary.is_chance
        else "Each benchmark's objective, in its own units and less a charge for any shortfall"
    )
    title, note = (text.format(**words) for text in _HEADINGS[measure])
    return TextTable(title, cells, keys.shape[1], note, marked)


def ranking(summary: Summary) -> TextTable:
    ranks = summary.ranking
    unfinished = [
        f"unfinished ({r.ok}/{r.planned} cells)" if r.ok != r.planned else "not on every benchmark"
        for r in ranks.itertuples()
    ]
    means = list(map(share, ranks["regret"], ranks["regret_margin"]))
    cells = _keys(summary, ranks, "method")
    keys = cells.shape[1] + 1
    cells.insert(0, "place", [amount(p).partition(".")[0] for p in ranks["place"]])
    cells["mean regret"] = np.where(ranks["place"].notna(), means, unfinished)
    cells["worst regret"] = list(map(share, ranks["worst"]))
    cells["leads on"] = list(map("{} of {}".format, ranks["leads"], ranks["of"]))
    note = (
        f"By regret{' as a share of the best gain' * (not summary.is_chance)}, averaged over the "
        "benchmarks with equal weights, ± the half-width of its 95% interval. A method with a "
        "failed or missing cell has no place."
    )
    return TextTable("Ranking", cells, keys, note)


def objectives(summary: Summary) -> list[TextTable]:
    """What each benchmark's value is, unless all are chances."""
    cells = pd.DataFrame(summary.objectives.items(), columns=["benchmark", "value"])
    return [] if summary.is_chance else [TextTable("Objectives", cells, keys=2)]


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


def _places(groups: pd.DataFrame, measure: str) -> list[int]:
    """The decimal places in each row, which are the same throughout a benchmark."""
    sizes = groups["oracle_value"] - groups["no_action_value"]
    sizes = sizes.where(sizes != 0, groups["value"]) if measure in _OF_VALUE else groups[measure]
    largest = sizes.abs().groupby(groups["benchmark"]).transform("max")
    in_units = ~groups["is_chance"] & (measure in _OF_VALUE) | (measure in _IN_UNITS)
    return [places_for(size) if own else 3 for size, own in zip(largest, in_units, strict=True)]


def _texts(groups: pd.DataFrame, measure: str, margins: bool = True) -> list[str]:
    """Each group's measure. A mean of only some of its seeds says so, as in `[18/20]`."""
    rows = groups[[measure, f"{measure}_margin", "ok", "planned", "failed", "leads"]]
    rows, texts = rows.assign(places=_places(groups, measure)), []
    for mean, margin, ok, planned, failed, leads, places in rows.itertuples(index=False):
        text = share(mean, margin if margins else np.nan, measure in _SIGNED, places)
        text = amount(mean) if measure in (*_AMOUNTS, "reversed_edges") else text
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
    for name in (name for name in summary.benchmarks if name not in summary.ranked):
        notes.append(
            f"On {name} the oracle gains nothing over doing nothing, so there is no share of the "
            "best gain, and the ranking leaves it out."
        )
    for benchmark in summary.spec["benchmarks"]:
        if hidden := benchmark["hidden_confounders"]:
            notes.append(
                f"The benchmark {benchmark['name']} hides a confounder of an action "
                f"({', '.join(hidden)}). No method sees it, so the assumption that all confounders "
                "are observed fails there, and estimates may be biased however many rows there are."
            )
    return notes + _of_stages(summary.results.cells)


def _of_stages(cells: pd.DataFrame) -> list[str]:
    ceilings = {
        EXACT: "the oracle is the best policy, up to simulation error.",
        LOWER_BOUND: "the oracle is planned approximately. It is a lower bound on the best policy, "
        "so true regrets may be larger, and a method may beat it.",
    }
    rated = cells[cells["ceiling"] != ""]
    family = rated["benchmark"].str.replace(r"\[.*", "", regex=True)
    # A benchmark's plain name stands for its settings, where they all agree.
    agree = rated["ceiling"].groupby(family).transform("nunique") == 1
    names = family.where(agree, rated["benchmark"])
    notes = [
        f"On {listed(own.unique())} {ceilings[kind]}"
        for kind in ceilings
        if len(own := names[rated["ceiling"] == kind])
    ]
    return notes + [
        f"These methods cannot plan this schedule, and so play {manner}: "
        f"{listed(rows['method'].unique())}."
        for manner, rows in cells[cells["played"] != ""].groupby("played")
    ]
