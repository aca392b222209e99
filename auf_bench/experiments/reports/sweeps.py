"""Finding the sets of methods that differ in given parameters and in nothing else."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from auf_bench.experiments.reports.summary import Summary

RIDGES = ("ridge_h", "ridge_x")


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


def families(
    summary: Summary, benchmark: str, swept: tuple[str, ...]
) -> Iterator[tuple[str, dict[str, Any], dict[str, tuple[Any, ...]]]]:
    """Each method name and fixed parameters, with the swept values by label (None if unset)."""
    found: dict[tuple[str, str], dict[str, tuple[Any, ...]]] = {}
    for label, entry in summary.entries.items():
        params = summary.params(label, benchmark)
        values = tuple(params.pop(name, None) for name in swept)
        found.setdefault((entry["name"], json.dumps(params, sort_keys=True)), {})[label] = values
    return ((name, json.loads(fixed), members) for (name, fixed), members in found.items())


def sweeps(summary: Summary, *swept: str) -> list[Sweep]:
    """The families in which the swept parameters take two or more sets of numbers."""
    found = []
    columns = [f"value{index}" for index in range(len(swept))]
    for benchmark in summary.benchmarks:
        for name, fixed, members in families(summary, benchmark, swept):
            points = {label: v for label, v in members.items() if {*map(type, v)} <= {int, float}}
            if len(set(points.values())) < 2:
                continue
            values = pd.DataFrame(list(points.values()), index=list(points), columns=columns)
            # Two sweeps may both pass through one point, under two labels.
            rows = summary.on(benchmark).join(values, on="method", how="inner")
            for _, part in rows.drop_duplicates(["n_train", *columns]).groupby("n_train"):
                found.append(Sweep(benchmark, int(part["n_train"].iloc[0]), name, fixed, part))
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
