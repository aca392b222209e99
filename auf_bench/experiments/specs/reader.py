"""Experiment files in, validated experiments out."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.errors import InputError, unknown, within
from auf_bench.experiments.specs.benchmarks import BenchmarkSpec as BenchmarkSpec
from auf_bench.experiments.specs.benchmarks import read_benchmarks, with_settings
from auf_bench.experiments.specs.methods import MethodSpec, read_methods
from auf_bench.experiments.specs.schema import (
    MAX_CELLS,
    MAX_DECISIONS,
    MAX_NUMBERS,
    ExperimentFile,
)
from auf_bench.specs.builtin import DATA
from auf_bench.specs.documents import read_document
from auf_bench.validation import validated


@dataclass(frozen=True)
class Cell:
    benchmark: BenchmarkSpec
    method: MethodSpec
    n_train: int
    seed: int


@dataclass(frozen=True)
class Experiment:
    file: ExperimentFile
    benchmarks: list[BenchmarkSpec]
    methods: list[MethodSpec]

    def columns(self, spec: BenchmarkSpec) -> list[tuple[MethodSpec, int]]:
        """Each of a benchmark's methods, with each training size at which it runs."""
        methods = [method for method in self.methods if method.runs_on(spec.name)]
        return [(m, n) for m in methods for n in spec.n_train if n <= (m.max_n_train or n)]

    def cells(self) -> Iterator[Cell]:
        """The cells, in the order of results.csv."""
        for spec in self.benchmarks:
            for method, n_train in self.columns(spec):
                yield from (Cell(spec, method, n_train, seed) for seed in spec.seeds)


def read_experiment(data: dict[str, Any], folder: Path, figures: Collection[str]) -> Experiment:
    """Check an experiment's data. Paths are relative to `folder`; `figures` are the valid ones."""
    file = validated(ExperimentFile, data)
    for index, figure in enumerate(file.figures):
        if figure not in figures:
            raise InputError(unknown("figure", figure, figures), at=("figures", index))
    benchmarks = read_benchmarks(file, folder)
    entries = [with_settings(entry, benchmarks) for entry in file.methods]
    with within("methods"):
        methods = read_methods(entries, {s.name: s.benchmark.task for s in benchmarks})
    for spec in benchmarks:
        if not any(method.runs_on(spec.name) for method in methods):
            raise InputError(
                f"no method runs on {spec.name}. Remove it.", ("benchmarks", spec.index)
            )
    _check_published(file.published, [method.label for method in methods])
    experiment = Experiment(file, benchmarks, methods)
    _check_sizes(experiment)
    return experiment


def check_rows(benchmark: Benchmark, n: int) -> None:
    """Refuse a sample that would not fit in a reasonable amount of memory."""
    if n * (width := len(benchmark.task.variables)) > MAX_NUMBERS:
        raise InputError(
            f"{n:,} rows of {width} variables are over the limit of {MAX_NUMBERS:,} values. Use at "
            f"most {MAX_NUMBERS // width:,} rows."
        )


def _require_known(key: str, names: Collection[str], valid: Collection[str], kind: str) -> None:
    for name in names:
        if name not in valid:
            raise InputError(unknown(kind, name, valid), at=(key, name))


def _check_published(published: dict[str, str], labels: list[str]) -> None:
    _require_known("published", published, labels, "method label")
    if not published:
        return
    papers = read_document(DATA / "published.yaml").data
    rows = [*papers["table1"].values()]
    rows += [row["success"] for paper in papers["others"].values() for row in paper["figures"]]
    names = dict.fromkeys(name for row in rows for name in row)
    for label, name in published.items():
        if "-".join(name.lower().split()) not in names:  # the paper writes "No action"
            raise InputError(unknown("published method", name, names), at=("published", label))


def _check_sizes(experiment: Experiment) -> None:
    file, least = experiment.file, min(min(spec.n_train) for spec in experiment.benchmarks)
    for index, entry in enumerate(file.methods):
        if entry.max_n_train is not None and entry.max_n_train < least:
            raise InputError(
                f"this is below every n_train, so the method would never run. Raise it to "
                f"{least:,}, or remove the method.",
                at=("methods", index, "max_n_train"),
            )
    specs = experiment.benchmarks
    counts = [len(experiment.columns(spec)) * len(spec.seeds) for spec in specs]
    cells = sum(counts)
    decisions = sum(count * spec.contexts for count, spec in zip(counts, specs, strict=True))
    if cells > MAX_CELLS or decisions > MAX_DECISIONS:
        raise InputError(
            f"an experiment may have {MAX_CELLS:,} cells and {MAX_DECISIONS:,} decisions (cells × "
            f"contexts), got {cells:,} and {decisions:,}. Split it, or use fewer seeds.",
            at=("seeds",),
        )
    for spec in experiment.benchmarks:
        with within("n_train"):
            check_rows(spec.benchmark, max(spec.n_train))
        most = MAX_NUMBERS // max(spec.benchmark.noise_size, len(spec.benchmark.mechanisms))
        most //= spec.benchmark.task.rounds or 1
        if spec.contexts * spec.draws > most:
            raise InputError(
                f"contexts × draws may be {most:,} on {spec.name}, got "
                f"{spec.contexts * spec.draws:,}. Lower either, and use more seeds instead.",
                at=("draws",),
            )
