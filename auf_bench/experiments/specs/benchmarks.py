"""The `benchmarks` of an experiment file: grids expanded, and each setting loaded."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.loading import load_benchmark
from auf_bench.errors import InputError, unknown, within
from auf_bench.experiments.specs.methods import labelled
from auf_bench.experiments.specs.schema import (
    MAX_BENCHMARKS,
    BenchmarkEntry,
    BenchmarkSizes,
    ExperimentFile,
    MethodEntry,
)
from auf_bench.specs.builtin import locate

STAGED_DRAWS = 200  # each is an episode in which every method decides again
T = TypeVar("T")


@dataclass(frozen=True)
class BenchmarkSpec:
    """A benchmark under its name in the results, with the sizes at which it is scored.

    `family` is the name without its settings, which stands for all of them in the file.
    """

    name: str
    family: str
    stem: str  # of its file
    benchmark: Benchmark
    seeds: list[int]
    contexts: int
    draws: int
    n_train: list[int]
    index: int  # of its entry


def read_benchmarks(file: ExperimentFile, folder: Path) -> list[BenchmarkSpec]:
    """Paths are relative to `folder`."""
    with within("benchmarks"):
        settings = _settings(file.benchmarks, folder)
    families = {name: family for name, (family, *_) in settings.items()}
    for name in (n for n in file.per_benchmark if n not in (*families, *families.values())):
        raise InputError(unknown("benchmark", name, families), at=("per_benchmark", name))
    sizes, specs = _for_each_setting(file.per_benchmark, families), []
    for name, (family, index, path, positions) in settings.items():
        with within("benchmarks", index):
            benchmark = _load(path, file.benchmarks[index], positions)
        own = sizes.get(name, BenchmarkSizes())
        usual = benchmark.draws or (STAGED_DRAWS if benchmark.task.is_staged else file.draws)
        draws = own.draws or (file.draws if "draws" in file.model_fields_set else usual)
        counts = (
            own.seeds or file.seeds,
            own.contexts or file.contexts,
            draws,
            own.n_train or file.n_train,
        )
        specs.append(BenchmarkSpec(name, family, path.stem, benchmark, *counts, index))
    return specs


def with_settings(entry: MethodEntry, specs: list[BenchmarkSpec]) -> MethodEntry:
    """A method's entry in which each family of benchmarks is spelt out."""
    families = {spec.name: spec.family for spec in specs}
    only = entry.benchmarks and list(_for_each_setting(dict.fromkeys(entry.benchmarks), families))
    own = _for_each_setting(entry.per_benchmark, families)
    return entry.model_copy(update={"benchmarks": only, "per_benchmark": own})


def _for_each_setting(given: Mapping[str, T], families: Mapping[str, str]) -> dict[str, T]:
    """What is given for a setting itself wins over what is given for its family."""
    found: dict[str, T] = {}
    for key, value in given.items():
        members = [name for name, family in families.items() if family == key] or [key]
        found |= {name: given.get(name, value) for name in members}
    return found


def _settings(
    entries: list[BenchmarkEntry], folder: Path
) -> dict[str, tuple[str, int, Path, dict[str, int]]]:
    """By name: the family, the entry's place, the file, and a position in each list of the grid."""
    count = sum(math.prod(map(len, entry.grid.values())) for entry in entries)
    if count > MAX_BENCHMARKS:
        raise InputError(
            f"with grids expanded there may be {MAX_BENCHMARKS:,} benchmarks, got {count:,}. List "
            "fewer values."
        )
    paths = []
    for index, entry in enumerate(entries):
        with within(index):
            paths.append(locate("benchmark", entry.name, folder))
    families = [entry.label or path.stem for entry, path in zip(entries, paths, strict=True)]
    found: dict[str, tuple[str, int, Path, dict[str, int]]] = {}
    for index, (entry, path, family) in enumerate(zip(entries, paths, families, strict=True)):
        shown = entry.params if families.count(family) > 1 else {}
        for positions in _positions(entry, index):
            name = labelled(family, shown | _point(entry, positions))
            if name in found:
                raise InputError(
                    f"{found[name][2]} and {path} would both be called {name!r} in the results. "
                    "Rename one file or give it a `label`, and list each setting once.",
                    at=(index,),
                )
            found[name] = family, index, path, positions
    return found


def _positions(entry: BenchmarkEntry, index: int) -> Iterator[dict[str, int]]:
    for key in (key for key in entry.grid if key in entry.params):
        raise InputError(f"{key} is also set in `params`. Keep one.", at=(index, "grid", key))
    if entry.label is not None and not entry.label.isprintable():
        raise InputError("a label is one line of printable text.", at=(index, "label"))
    for places in product(*(range(len(values)) for values in entry.grid.values())):
        yield dict(zip(entry.grid, places, strict=True))


def _point(entry: BenchmarkEntry, positions: Mapping[str, int]) -> dict[str, Any]:
    return {key: entry.grid[key][place] for key, place in positions.items()}


def _load(path: Path, entry: BenchmarkEntry, positions: Mapping[str, int]) -> Benchmark:
    params = entry.params | _point(entry, positions)
    try:
        return load_benchmark(path, params)
    except InputError as error:
        if error.at:
            key = str(error.at[0])
            error.at = ("grid", key, positions[key]) if key in positions else ("params", key)
        elif params:
            raise InputError(f"in {labelled(path.stem, params)}: {error}") from None
        raise
