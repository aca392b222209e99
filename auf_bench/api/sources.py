"""What a command's advisor comes from: a task with its history, or a saved model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.history.evidence import history_columns
from auf_bench.advice.history.series import history_rows
from auf_bench.advice.planner import Recipe
from auf_bench.advice.saved.archive import is_model
from auf_bench.advice.saved.model import SavedModel
from auf_bench.advice.stages.advisor import advisor_class
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.loading import load_task
from auf_bench.errors import InputError
from auf_bench.methods.registry import build_method
from auf_bench.problem.task import Task
from auf_bench.specs.builtin import built_in, locate
from auf_bench.specs.documents import parse_document
from auf_bench.specs.graph_files import graph_file
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import Rows
from auf_bench.tables.sources import read_table, split_sheet

DEFAULT_METHOD = "cme-chain"


@dataclass(frozen=True)
class Opened:
    """A source that was read. `advisor` does the slow part, which `step` describes."""

    task: Task
    history: Rows
    reading: Reading  # for further tables
    step: str
    advisor: Callable[[], Advisor]
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class ModelSource:
    """A command's options as they were given. Without a `history`, `task` is a model file."""

    task: str
    history: Path | None
    method: str | None = None
    seed: int | None = None
    params: Mapping[str, Any] = field(default_factory=dict)
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        path = Path(self.task).expanduser()
        if self.history is not None and is_model(path):
            raise InputError(f"{path} is a model, which holds its own history. Leave out --data.")
        is_task = self.task in built_in("benchmark") or path.suffix.lower() in (".yaml", ".yml")
        if self.history is None and is_task and not is_model(path):
            raise InputError(
                f"{self.task} is a task, which needs past rows. Add --data HISTORY, or give a "
                "model that `auf-bench fit` wrote."
            )

    @property
    def files(self) -> dict[str, Path]:
        """Those that are read, by role."""
        if self.history is None:
            return {"model": Path(self.task).expanduser()}
        files = {"task": locate("benchmark", self.task), "history": split_sheet(self.history)[0]}
        graph = graph_file(files["task"])
        return files | ({"graph": graph} if graph else {})

    def open(self) -> Opened:
        if self.history is None:
            return self._model()
        recipe = recipe_for(self.method or DEFAULT_METHOD, self.seed or 0, self.params)
        task, reading = load_task(self.task), self.reading
        columns = history_columns(task)
        past = read_table(self.history, [*columns, *task.recording.group], reading)
        rows = history_rows(past, task, reading)
        fit = partial(advisor_class(task).fit, task, rows, recipe, reading)
        return Opened(task, rows, reading, f"Fitting {recipe.name}", fit)

    def _model(self) -> Opened:
        model = SavedModel(self.files["model"], self.method)
        recipe, kept = model.recipe, model.reading
        if self.seed not in (None, recipe.seed) or self.params not in ({}, recipe.params):
            raise InputError(
                f"{model.path} is fitted already, with seed {recipe.seed}. Leave out --seed and "
                "--param, or fit a new model with them."
            )
        given = {key: value for key, value in vars(self.reading).items() if value}
        given |= {key: getattr(kept, key) + given.get(key, ()) for key in ("missing", "exact")}
        step = f"Fitting {recipe.name} again" if model.notes else "Loading the model"
        reading = replace(kept, **given)
        return Opened(model.task, model.history, reading, step, model.advisor, model.notes)


def as_task(task: Task | Benchmark | str | Path) -> Task:
    if isinstance(task, Benchmark):
        return task.task
    return task if isinstance(task, Task) else load_task(task)


def recipe_for(method: str, seed: int, params: Mapping[str, Any]) -> Recipe:
    """A method by name, with its parameters checked."""
    if not isinstance(seed, Integral):
        raise InputError(f"the seed must be a whole number, got {seed!r}.")
    try:
        return Recipe(method, build_method(method, params), int(seed), dict(params))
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


def refuse_overwriting(output: Path, others: Mapping[str, Path]) -> None:
    for role, other in others.items():
        both_exist = output.exists() and other.exists()
        if output.resolve() == other.resolve() or (both_exist and output.samefile(other)):
            raise InputError(
                f"{output} is also the {role}, and would be overwritten. Use a new name."
            )
