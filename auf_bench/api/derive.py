"""A real table to a semi-synthetic benchmark."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from auf_bench.benchmarks.derive.benchmark import assemble
from auf_bench.benchmarks.derive.benchmark_file import write_benchmark
from auf_bench.benchmarks.derive.fidelity import Aggregates, Fidelity
from auf_bench.benchmarks.derive.fitting import DeriveSettings, Fit, fit_mechanisms
from auf_bench.benchmarks.derive.mechanisms import Category
from auf_bench.benchmarks.derive.storage import write_fitted, write_plain
from auf_bench.benchmarks.loading import load_task
from auf_bench.benchmarks.nhanes import files as nhanes_files
from auf_bench.benchmarks.nhanes import variables as nhanes
from auf_bench.display.style import save_figure
from auf_bench.errors import InputError
from auf_bench.experiments.reports.validation_figure import draw_validation
from auf_bench.numerics.seeds import rng_for
from auf_bench.progress import Progress, silent
from auf_bench.specs.builtin import DATA, locate
from auf_bench.specs.documents import read_document
from auf_bench.specs.graph_files import graph_file
from auf_bench.tables.cells import Reading
from auf_bench.tables.dates import Dates
from auf_bench.tables.reader import read_rows
from auf_bench.tables.sources import split_sheet

_SAMPLE_ROWS = 100_000
_NHANES_SETTINGS = DeriveSettings("trees", 120)


@dataclass(frozen=True)
class Options(DeriveSettings):
    """`force` allows earlier output to be replaced. `reading` settles an ambiguous table."""

    force: bool = False
    reading: Reading = field(default_factory=Reading)


@dataclass(frozen=True)
class Derived:
    """The files written, the benchmark first, and how well they imitate the table."""

    files: tuple[Path, ...]
    fits: tuple[Fit, ...]
    real: Aggregates
    fidelity: Fidelity
    notes: tuple[str, ...]


@dataclass(frozen=True)
class NhanesSource:
    """A folder of XPT files, a joined raw table, or else a download (from CDC by default)."""

    xpt: Path | None = None
    data: Path | None = None
    url: str | None = None
    cache: Path | None = None

    def __post_init__(self) -> None:
        if sum(map(bool, [self.xpt, self.data, self.url or self.cache])) > 1:
            raise InputError("give one source: --xpt, --data, or a download (--url, --cache).")

    def read(self, progress: Progress) -> pd.DataFrame:
        if self.data:
            return nhanes_files.read_joined(self.data)
        if self.xpt:
            return nhanes_files.read_folder(self.xpt)
        caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        cache = self.cache or caches / "auf-bench" / "nhanes"
        nhanes_files.download(self.url or nhanes_files.CDC_URL, cache, progress)
        return nhanes_files.read_folder(cache)


def derive(
    task: str | Path,
    data: str | Path,
    out: str | Path,
    options: Options | None = None,
    progress: Progress = silent,
) -> Derived:
    """Fit the variables of `task` to the table `data`, and write the benchmark `out`."""
    options, data, path = options or Options(), Path(data), locate("benchmark", task)
    job = _Job(path, Path(out), options)
    job.check_outputs(job.files, [split_sheet(data)[0]], options.force)
    if not job.task.knows_graph:
        raise InputError(
            f"{path}: a benchmark's graph is taken as the truth, so derive cannot learn it. Give "
            "a `graph` or `confounders`."
        )
    if job.task.rounds:
        raise InputError(
            f"{path}: derive fits rows that are independent, so it cannot honour `rounds`. Write "
            "the equations out, with prev(x) for the round before."
        )
    if job.task.recording.weight or job.task.recording.blank_outcome == "miss":
        raise InputError(
            f"{path}: derive fits complete rows of equal weight, so it cannot honour `weight` or "
            "`blank_outcome: miss`. Remove the key, and write the table out case by case."
        )
    rows = read_rows(data, job.task, reading=options.reading)
    dates = [name for name, kind in rows.kinds.items() if isinstance(kind, Dates)]
    notes = [f"{name} is a date. The benchmark has it in days since 1970-01-01." for name in dates]
    return job.run(rows.frame, (*rows.notes, *notes), progress)


def rebuild_nhanes(
    out: str | Path, source: NhanesSource, force: bool = False, progress: Progress = silent
) -> Derived:
    """Derive `nhanes` afresh, and keep the real table's aggregates beside it."""
    job = _Job(DATA / "nhanes" / "task.yaml", Path(out), _NHANES_SETTINGS)
    aggregates = job.out.with_suffix(".aggregates.json")
    inputs = [split_sheet(source.data)[0]] if source.data else []
    job.check_outputs([*job.files, aggregates], inputs, force)
    derived = job.run(nhanes.prepare(source.read(progress)), (), progress)
    write_plain(aggregates, derived.real)
    return replace(derived, files=(*derived.files, aggregates))


class _Job:
    """One task, and the files that its benchmark goes to."""

    def __init__(self, task: Path, out: Path, settings: DeriveSettings) -> None:
        if out.suffix.lower() not in (".yaml", ".yml") or out.is_dir():
            raise InputError(f"{out}: a benchmark is a YAML file. Name one, such as mine.yaml.")
        self.task, self.document = load_task(task), read_document(task)
        self.out, self.settings = out, settings
        self.generator = out.with_suffix(".fitted.json")
        self.figure = out.with_name(f"{out.stem}-validation")
        self.files = (out, self.generator, *(Path(f"{self.figure}.{e}") for e in ("png", "pdf")))
        entries = (self.document.data.get("variables") or {}).values()
        self.inputs = [task, *(task.parent / e["fitted"] for e in entries if isinstance(e, dict))]
        self.inputs += filter(None, [graph_file(task)])

    def check_outputs(self, outputs: Iterable[Path], inputs: list[Path], force: bool) -> None:
        present = [path for path in outputs if path.exists()]
        for path in present:
            if any(other.exists() and path.samefile(other) for other in (*self.inputs, *inputs)):
                raise InputError(f"{path} is an input, so it is never replaced. Change --out.")
        if present and not force:
            raise InputError(f"{present[0]} exists. Change --out, or add --force to replace it.")

    def run(self, rows: pd.DataFrame, notes: Iterable[str], progress: Progress) -> Derived:
        fits: list[Fit] = []
        with self.document.locating():
            pending = fit_mechanisms(self.task, rows, self.settings)
            for done in range(total := len(self.task.variables)):
                progress("Fitting", done, total)
                fits.append(next(pending))
            mechanisms = {fit.name: fit.mechanism for fit in fits}
            benchmark, remarks = assemble(self.task, mechanisms, rows)
        discrete = [name for name, m in mechanisms.items() if isinstance(m, Category)]
        real = Aggregates.of(benchmark.task, rows, discrete)
        sample = benchmark.sample(_SAMPLE_ROWS, rng_for("fidelity", 0))
        fidelity = Fidelity.of(real, benchmark.task, sample)
        save_figure(draw_validation(fidelity), self.figure)
        write_fitted(self.generator, mechanisms)
        description = self.document.data.get("description") or f"Fitted to {len(rows):,} rows."
        write_benchmark(self.out, benchmark.task, mechanisms, self.generator.name, description)
        notes = (*notes, *remarks, *fidelity.doubts(len(rows), benchmark.task.graph.parents))
        return Derived(self.files, tuple(fits), real, fidelity, notes)
