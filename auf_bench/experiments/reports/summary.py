"""An experiment's cells, averaged over seeds, and the sweeps of parameters among its methods."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.experiments.reports.statistics import mean_intervals, pooled_margin
from auf_bench.experiments.runner.results import CELL_NAMES, MEASURES, Results
from auf_bench.methods.registry import ORACLE

GROUP = ["benchmark", "method", "n_train"]
_AVERAGED = [*MEASURES, "gain"]

RIDGES = ("ridge_h", "ridge_x")


class Summary:
    """Everything that the tables and figures of one experiment are drawn from.

    `entries` are the spec's methods by label, and `methods` the labels in the spec's order.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.spec: dict[str, Any] = results.manifest["spec"]
        self.entries = {entry["label"]: entry for entry in self.spec["methods"]}
        self.cells = _cells(results.cells, self.spec)
        self.benchmarks: list[str] = list(self.cells["benchmark"].unique())
        self.sizes = sorted(int(size) for size in self.cells["n_train"].unique())
        present = dict.fromkeys(self.cells["method"])
        self.methods: list[str] = [label for label in self.entries | present if label in present]

    def labels_of(self, *names: str) -> list[str]:
        return [label for label, entry in self.entries.items() if entry["name"] in names]

    def on(self, benchmark: str) -> pd.DataFrame:
        """One benchmark's rows of `groups`."""
        return self.groups[self.groups["benchmark"] == benchmark]

    def params(self, label: str, benchmark: str) -> dict[str, Any]:
        """The parameters that a method was given on a benchmark."""
        entry = self.entries.get(label, {})
        return {**entry.get("params", {}), **entry.get("per_benchmark", {}).get(benchmark, {})}

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A row per benchmark, method and size: counts of seeds, and each measure's mean.

        `<measure>_margin` is half the width of its 95% interval. `partial` marks a group with a
        failed or missing seed.
        """
        status = self.cells["status"]
        ok, missing = status == "ok", status == "missing"
        flags = self.cells[GROUP].assign(planned=1, ok=ok, failed=~ok & ~missing, missing=missing)
        groups = flags.groupby(GROUP, sort=False).sum()
        groups["partial"] = groups["ok"] < groups["planned"]
        for measure in _AVERAGED:
            groups = groups.join(_means(self.cells, measure))
        return self._with_leaders(groups.reset_index())

    def _with_leaders(self, groups: pd.DataFrame) -> pd.DataFrame:
        """Add `leads` and `behind`: the success less the leader's on the same seeds.

        The leader is the best method with every seed done, the oracle aside. Equals both lead.
        """
        able = ~groups["partial"] & ~groups["method"].isin(self.labels_of(ORACLE))
        ordered = groups[able].sort_values("success", ascending=False, kind="stable")
        leaders = ordered.drop_duplicates(["benchmark", "n_train"])
        theirs = self.cells.merge(leaders[GROUP]).rename(columns={"success": "best"})
        pairs = self.cells.merge(theirs[["benchmark", "n_train", "seed", "best"]], how="left")
        pairs["behind"] = pairs["success"] - pairs["best"]
        top = groups["success"].where(able).groupby([groups["benchmark"], groups["n_train"]])
        leads = able & (groups["success"] == top.transform("max"))
        return groups.join(_means(pairs, "behind"), on=GROUP).assign(leads=leads)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row per size and method, by mean regret over the benchmarks, the oracle aside.

        A method with an unfinished cell has no place, since its mean covers other problems.
        """
        groups = self.groups[~self.groups["method"].isin(self.labels_of(ORACLE))]
        by_method = groups.groupby(["n_train", "method"], sort=False)
        table = by_method[["planned", "ok", "leads"]].sum()
        table[["regret", "worst"]] = by_method["regret"].agg(["mean", "max"])
        table["regret_margin"] = [
            pooled_margin(rows["regret_error"].to_numpy(), rows["ok"].to_numpy())
            for _, rows in by_method
        ]
        table.loc[table["ok"] < table["planned"], ["regret", "regret_margin", "worst"]] = np.nan
        table["place"] = table.groupby("n_train")["regret"].rank(method="min")
        return table.reset_index().sort_values(["n_train", "regret"], kind="stable")

    def best(self, most: int, among: list[str] | None = None) -> list[str]:
        """At most `most` labels, in the spec's order: the leaders, then those of least regret."""
        merits = self.groups.groupby("method", sort=False).agg({"leads": "any", "regret": "mean"})
        merits = merits if among is None else merits.loc[among]
        kept = set(merits.sort_values(["leads", "regret"], ascending=[False, True]).index[:most])
        return [label for label in self.methods if label in kept]


def _means(cells: pd.DataFrame, measure: str) -> pd.DataFrame:
    names = {"mean": measure, "error": f"{measure}_error", "margin": f"{measure}_margin"}
    return mean_intervals(cells, GROUP, measure)[list(names)].rename(columns=names)


def _cells(recorded: pd.DataFrame, spec: dict[str, Any]) -> pd.DataFrame:
    """Every planned or recorded cell. Only a cell whose status is `ok` has measures."""
    planned = [
        (benchmark["name"], method["label"], size, seed)
        for benchmark in spec["benchmarks"]
        for method in spec["methods"]
        for size in spec["n_train"]
        if size <= (method["max_n_train"] or size)
        for seed in benchmark["seeds"]
    ]
    names = pd.concat([pd.DataFrame(planned, columns=CELL_NAMES), recorded[CELL_NAMES]])
    cells = names.drop_duplicates().merge(recorded, how="left").fillna({"status": "missing"})
    cells["gain"] = cells["success"] - cells["no_action"]
    cells.loc[cells["status"] != "ok", _AVERAGED] = np.nan
    return cells


@dataclass(frozen=True)
class Sweep:
    """`rows` are those of `Summary.groups`, with the swept values as `value0`, `value1`, ...

    `fixed` holds the parameters that the methods share.
    """

    benchmark: str
    n_train: int
    name: str
    fixed: dict[str, Any]
    rows: pd.DataFrame


def sweeps(summary: Summary, *swept: str) -> list[Sweep]:
    """Per benchmark and size, the methods in which `swept` takes two or more sets of numbers."""
    points: dict[tuple[str, str, str], dict[str, tuple[Any, ...]]] = defaultdict(dict)
    for benchmark, (label, entry) in product(summary.benchmarks, summary.entries.items()):
        params = summary.params(label, benchmark)
        values = tuple(params.pop(name, None) for name in swept)
        if all(type(value) in (int, float) for value in values):
            points[benchmark, entry["name"], json.dumps(params, sort_keys=True)][label] = values
    found, columns = [], [f"value{index}" for index in range(len(swept))]
    for (benchmark, name, fixed), members in points.items():
        if len(set(members.values())) > 1:
            table = pd.DataFrame.from_dict(members, orient="index", columns=columns)
            rows = summary.on(benchmark).join(table, on="method", how="inner")
            # Two sweeps may both pass through one point, under two labels.
            for _, part in rows.drop_duplicates(["n_train", *columns]).groupby("n_train"):
                found.append(Sweep(benchmark, part["n_train"].max(), name, json.loads(fixed), part))
    return found


def distinctions(sweeps: list[Sweep]) -> list[str]:
    """For each sweep, the words that tell it from the others on its benchmark."""
    words = []
    for sweep in sweeps:
        peers = [other for other in sweeps if other.benchmark == sweep.benchmark]
        said = [sweep.name] if any(other.name != sweep.name for other in peers) else []
        said += [
            f"{name}={value}"
            for name, value in sweep.fixed.items()
            if any(other.fixed.get(name) != value for other in peers if other.name == sweep.name)
        ]
        if any(other.n_train != sweep.n_train for other in peers):
            said.append(f"N={sweep.n_train:,}")
        words.append(", ".join(said) or sweep.name)
    return words
