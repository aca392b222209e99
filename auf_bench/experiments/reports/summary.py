"""An experiment's cells, averaged over seeds, and the sweeps of parameters among its methods."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.benchmarks.regret import CHANCE
from auf_bench.experiments.reports.statistics import mean_intervals, pooled_margin
from auf_bench.experiments.runner.results import CELL_NAMES, MEASURES, Results
from auf_bench.methods.registry import ORACLE

GROUP = ["benchmark", "method", "n_train"]
_AVERAGED = [*MEASURES, "gain", "share", "loss"]

RIDGES = ("ridge_h", "ridge_x")


class Summary:
    """Everything that the tables and figures of one experiment are drawn from.

    `entries` are the spec's methods by label, and `methods` the labels in the spec's order.
    `objectives` says what each benchmark's value is. Unless that is the chance on all of them, only
    `share` and `loss` may be compared between benchmarks: see `_cells`.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.spec: dict[str, Any] = results.manifest["spec"]
        self.entries = {entry["label"]: entry for entry in self.spec["methods"]}
        self.cells = _cells(results.cells, self.spec)
        self.benchmarks: list[str] = list(self.cells["benchmark"].unique())
        self.objectives = dict(self.cells[["benchmark", "objective"]].to_numpy())
        self.is_chance = set(self.objectives.values()) <= {CHANCE}
        self.sizes = sorted(int(size) for size in self.cells["n_train"].unique())
        present = dict.fromkeys(self.cells["method"])
        self.methods: list[str] = [label for label in self.entries | present if label in present]

    @property
    def value_name(self) -> str:
        return "success" if self.is_chance else "value"

    @property
    def value_title(self) -> str:
        """For an axis."""
        return "chance of meeting the goal" if self.is_chance else "value of the objective"

    @property
    def loss_title(self) -> str:
        return "regret" if self.is_chance else "regret / best gain"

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
        groups = groups.reset_index()
        groups["is_chance"] = groups["benchmark"].map(self.objectives) == CHANCE
        return self._with_leaders(groups)

    def _with_leaders(self, groups: pd.DataFrame) -> pd.DataFrame:
        """Add `leads` and `behind`: the value less the leader's on the same seeds.

        The leader is the best method with every seed done, the oracle aside. Equals both lead.
        """
        able = ~groups["partial"] & ~groups["method"].isin(self.labels_of(ORACLE))
        ordered = groups[able].sort_values("value", ascending=False, kind="stable")
        leaders = ordered.drop_duplicates(["benchmark", "n_train"])
        theirs = self.cells.merge(leaders[GROUP]).rename(columns={"value": "best"})
        pairs = self.cells.merge(theirs[["benchmark", "n_train", "seed", "best"]], how="left")
        pairs["behind"] = pairs["value"] - pairs["best"]
        top = groups["value"].where(able).groupby([groups["benchmark"], groups["n_train"]])
        leads = able & (groups["value"] == top.transform("max"))
        return groups.join(_means(pairs, "behind"), on=GROUP).assign(leads=leads)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row per size and method, by mean `loss` over the benchmarks, the oracle aside.

        A method with an unfinished cell, or that is kept off a benchmark, has no place, since its
        mean covers other problems.
        """
        groups = self.groups[~self.groups["method"].isin(self.labels_of(ORACLE))]
        groups = groups[groups["benchmark"].isin(self.ranked)]
        by_method = groups.groupby(["n_train", "method"], sort=False)
        table = by_method[["planned", "ok", "leads"]].sum().assign(benchmarks=by_method.size())
        table[["regret", "worst"]] = by_method["loss"].agg(["mean", "max"])
        table["regret_margin"] = [
            pooled_margin(rows["loss_se"].to_numpy(), rows["ok"].to_numpy())
            for _, rows in by_method
        ]
        at_size = groups.groupby("n_train")["benchmark"].nunique()
        table["of"] = table.index.get_level_values("n_train").map(at_size.to_dict())
        is_partial = (table["ok"] < table["planned"]) | (table["benchmarks"] < table["of"])
        table.loc[is_partial, ["regret", "regret_margin", "worst"]] = np.nan
        table["place"] = table.groupby("n_train")["regret"].rank(method="min")
        return table.reset_index().sort_values(["n_train", "regret"], kind="stable")

    @cached_property
    def ranked(self) -> list[str]:
        """The benchmarks on a common scale: all but those with no gain to take a share of."""
        gainless = set(self.cells.loc[self.cells["best_gain"] <= 0, "benchmark"])
        return [name for name in self.benchmarks if self.is_chance or name not in gainless]

    def best(self, most: int, among: list[str] | None = None) -> list[str]:
        """At most `most` labels, in the spec's order: the leaders, then those of least regret."""
        merits = self.groups.groupby("method", sort=False).agg({"leads": "any", "loss": "mean"})
        merits = merits if among is None else merits.loc[among]
        kept = set(merits.sort_values(["leads", "loss"], ascending=[False, True]).index[:most])
        return [label for label in self.methods if label in kept]


def best_gains(cells: pd.DataFrame) -> "pd.Series[float]":
    """By benchmark, the oracle's value less that of doing nothing, as a mean over seeds."""
    gains = cells.assign(best=cells["oracle_value"] - cells["no_action_value"])
    return gains.groupby(["benchmark", "seed"])["best"].mean().groupby("benchmark").mean()


def _ratio_terms(cells: pd.DataFrame) -> "pd.Series[float]":
    """A term for each seed, whose mean in a group is R = mean regret / mean best gain.

    With r and g a seed's own, the term is R + (r - R g) / mean g. Its standard error is then the
    delta method's for a ratio.
    """
    gains = (cells["oracle_value"] - cells["no_action_value"]).where(cells["regret"].notna())
    means = cells.assign(best=gains).groupby(GROUP)[["regret", "best"]].transform("mean")
    best = means["best"].where(means["best"] > 0)
    ratio = means["regret"] / best
    return ratio + (cells["regret"] - ratio * gains) / best


def _means(cells: pd.DataFrame, measure: str) -> pd.DataFrame:
    names = {"mean": measure, "error": f"{measure}_se", "margin": f"{measure}_margin"}
    return mean_intervals(cells, GROUP, measure)[list(names)].rename(columns=names)


def _cells(recorded: pd.DataFrame, spec: dict[str, Any]) -> pd.DataFrame:
    """Every planned or recorded cell. Only a cell whose status is `ok` has measures.

    `best_gain` is a benchmark's mean value under the oracle, less that of doing nothing. `share` is
    1 - regret / best_gain. `loss` is regret / best_gain, or the plain regret if all are chances.
    """
    planned = [
        (benchmark["name"], method["label"], size, seed)
        for benchmark in spec["benchmarks"]
        for method in spec["methods"]
        if benchmark["name"] in (method.get("benchmarks") or [benchmark["name"]])
        for size in benchmark.get("n_train", spec["n_train"])
        if size <= (method["max_n_train"] or size)
        for seed in benchmark["seeds"]
    ]
    names = pd.concat([pd.DataFrame(planned, columns=CELL_NAMES), recorded[CELL_NAMES]])
    cells = names.drop_duplicates().merge(recorded, how="left").fillna({"status": "missing"})
    cells["gain"] = cells["value"] - cells["no_action_value"]
    cells["objective"] = cells.groupby("benchmark")["objective"].transform("first").fillna(CHANCE)
    cells["best_gain"] = best = cells["benchmark"].map(best_gains(recorded)).astype(float)
    lost = _ratio_terms(cells).where(best > 0)
    cells["share"] = 1 - lost
    cells["loss"] = cells["regret"] if (cells["objective"] == CHANCE).all() else lost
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
