"""From a user's own table to a plan."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.history.evidence import NO_DRIFT, history_columns
from auf_bench.advice.planner import Recipe
from auf_bench.advice.summary import fit_summary, lacking_support, summarise
from auf_bench.atomic import write_text
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.loading import load_benchmark, load_task
from auf_bench.errors import InputError
from auf_bench.methods.registry import build_method
from auf_bench.problem.task import Task
from auf_bench.progress import Progress, silent
from auf_bench.specs.builtin import locate
from auf_bench.specs.documents import parse_document
from auf_bench.specs.graph_files import graph_file
from auf_bench.tables.cells import Reading
from auf_bench.tables.new_rows import NewRows, typed_like
from auf_bench.tables.reader import typed_rows
from auf_bench.tables.sources import from_frame, read_table, split_sheet
from auf_bench.tables.writer import check_table_path, write_table


@dataclass(frozen=True)
class PlanFiles:
    """What a command reads and writes. Constructing one checks that no input is overwritten."""

    task: str
    history: Path
    new: Path
    out: Path
    page: Path | None = None

    def __post_init__(self) -> None:
        taken = {
            "task": locate("benchmark", self.task),
            "history": split_sheet(self.history)[0],
            "table of new rows": split_sheet(self.new)[0],
        }
        if graph := graph_file(taken["task"]):
            taken["graph"] = graph
        for name, output in (("plan", self.out), ("page", self.page)):
            if output is not None:
                _refuse_overwriting(output, taken)
                taken[name] = output
        check_table_path(self.out)
        if self.page and (self.page.is_dir() or self.page.suffix.lower() not in (".html", ".htm")):
            raise InputError(f"{self.page}: the page must be a file whose name ends in .html.")


@dataclass(frozen=True)
class Advice:
    """A saved plan, the lines of its summary by heading, and warnings for the user."""

    table: pd.DataFrame
    summary: dict[str, str]
    warnings: tuple[str, ...]


def fit(
    task: Task | str | Path,
    history: pd.DataFrame,
    method: str = "cme-chain",
    seed: int = 0,
    reading: Mapping[str, Any] | None = None,
    **params: Any,
) -> Advisor:
    """Fit a method to past rows. The result's `recommend(new_rows)` gives the plan.

    `params` go to the method. `reading` settles ambiguous cells as the command's options do:
    `{"decimal": "comma", "percent": "fraction", "missing": ["age=999"]}`. What is odd about the
    history raises a warning, and input that cannot be used an InputError.
    """
    task = task.task if isinstance(task, Benchmark) else task
    task = task if isinstance(task, Task) else load_task(task)
    recipe, settled = recipe_for(method, seed, params), Reading.of(reading or {})
    table = from_frame(history, "history")
    rows = typed_rows(table, task, history_columns(task), settled, keep_blanks=True)
    advisor = Advisor.fit(task, rows, recipe, settled)
    # What the task itself declares is no surprise.
    declared = {"Weights", "Groups" * bool(task.recording.group)}
    found = [
        f"{k}: {v}" for k, v in advisor.findings.items() if k not in declared and v != NO_DRIFT
    ]
    for note in (*advisor.notes, *found):
        warnings.warn(note, stacklevel=2)
    return advisor


def recipe_for(method: str, seed: int, params: Mapping[str, Any]) -> Recipe:
    """A method by name, with its parameters checked."""
    if not isinstance(seed, Integral):
        raise InputError(f"the seed must be a whole number, got {seed!r}.")
    try:
        return Recipe(method, build_method(method, params), int(seed))
    except InputError as error:
        place = f"{method}: {error.at[0]}: " if error.at else ""
        raise InputError(f"{place}{error}") from None


def parse_params(entries: Sequence[str]) -> dict[str, Any]:
    """A method's parameters from KEY=VALUE texts, with each value in YAML."""
    params = {}
    for entry in entries:
        key, equals, value = entry.partition("=")
        if not equals:
            raise InputError(f"--param takes KEY=VALUE, as in rank=200, got {entry!r}.")
        params[key.strip()] = parse_document(value, f"--param {key}").data
    return params


def recommend(
    files: PlanFiles,
    recipe: Recipe,
    reading: Reading,
    progress: Progress = silent,
    extrapolate: bool = False,
) -> Advice:
    """Read the task and both tables, then write the plan and, if asked for, its page."""
    task = load_task(files.task)
    advisor, new = _fitted_for(task, task.context, files, recipe, reading, progress)
    plan = advisor.plan(new, progress, extrapolate)
    write_table(saved := plan.beside(new.as_saved()), files.out)
    summary = summarise(advisor, plan, new.table, extrapolate)
    if files.page is not None:
        from auf_bench.advice.page import plan_page

        write_text(files.page, plan_page(advisor, plan, new.table, summary))
    return Advice(saved, summary, (*advisor.notes, *new.table.notes, *plan.warnings))


def predict(
    files: PlanFiles, recipe: Recipe, reading: Reading, progress: Progress = silent
) -> Advice:
    """Write the chance of success under the actions that each row gives."""
    task = load_task(files.task)
    advisor, new = _fitted_for(
        task, (*task.context, *task.actions), files, recipe, reading, progress
    )
    found = advisor.prediction(new, progress)
    write_table(saved := found.beside(new.as_saved(), as_prediction=True), files.out)
    summary = fit_summary(advisor, new.table) | {
        "Rows": f"{found.served.sum():,} of {len(saved):,} have a chance",
        "Lacking support": lacking_support(found),
    }
    return Advice(saved, summary, (*advisor.notes, *new.table.notes, *found.warnings))


def _fitted_for(
    task: Task,
    names: Sequence[str],
    files: PlanFiles,
    recipe: Recipe,
    reading: Reading,
    progress: Progress,
) -> tuple[Advisor, NewRows]:
    """Both tables are read before the fit, so that a fault in either shows at once."""
    progress("Reading the tables", 0, 2)
    table, columns = read_table(files.new, names, reading), history_columns(task)
    past = read_table(files.history, [*columns, *task.recording.group], reading)
    history = typed_rows(past, task, columns, reading, keep_blanks=True)
    new = typed_like(history, table, names, reading)
    if not len(new.frame):
        raise InputError(f"{table.source}: the table has a header but no rows.")
    progress(f"Fitting {recipe.name}", 1, 2)
    return Advisor.fit(task, history, recipe, reading), new


def score(benchmark: str, plan: Path, seed: int = 0, progress: Progress = silent) -> dict[str, str]:
    """The lines that say how a saved plan does on a benchmark's simulator."""
    from auf_bench.advice.scoring import score_plan, score_summary

    return score_summary(score_plan(load_benchmark(benchmark), plan, seed, progress))


def _refuse_overwriting(output: Path, others: Mapping[str, Path]) -> None:
    for role, other in others.items():
        both_exist = output.exists() and other.exists()
        if output.resolve() == other.resolve() or (both_exist and output.samefile(other)):
            raise InputError(
                f"{output} is also the {role}, and would be overwritten. Use a new name."
            )
