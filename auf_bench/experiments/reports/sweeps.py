"""Finding the sets of methods that differ in given parameters and in nothing else."""

import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import product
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
