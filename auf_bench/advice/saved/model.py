"""Saving an advisor, and getting it back: as it was, or else by fitting the stored rows again."""

import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.history.structure import Structure
from auf_bench.advice.planner import Recipe
from auf_bench.advice.saved import objects
from auf_bench.advice.saved.archive import (
    FORMAT_VERSION,
    State,
    damage_reported,
    from_later_release,
    read_archive,
    write_archive,
)
from auf_bench.advice.saved.header import ModelHeader, SavedHistory, SavedTask
from auf_bench.advice.stages.advisor import advisor_class
from auf_bench.advice.threads import one_thread
from auf_bench.errors import InputError
from auf_bench.methods.registry import BUILT_IN, build_method
from auf_bench.problem.task import Task
from auf_bench.specs.tasks import restated_task
from auf_bench.tables.cells import Reading
from auf_bench.tables.reader import Rows


def save_model(advisor: Advisor, path: Path) -> list[str]:
    """Write a model file, and return warnings for the user."""
    task, recipe, structure = advisor.task, advisor.recipe, advisor.evidence.structure
    if task.stated is None or restated_task(**task.stated) != task:
        raise InputError("only a task that was read from a file, and left as it is, can be saved.")
    history, rows = SavedHistory.of(advisor.history, structure)
    state, notes = None, []
    if recipe.name in BUILT_IN:
        for stage in range(1, len(task.stages) + 1):
            _finish_fit(advisor.at(stage))
        given = _given(task, advisor.history, recipe, advisor.reading, structure)
        state = objects.encode(advisor, given)
    else:
        notes.append(_plug_in_note(path, recipe.name))
    header = ModelHeader(
        format_version=FORMAT_VERSION,
        release=version("auf-bench"),
        code=objects.fingerprint() if state else None,
        method=recipe.name,
        params=_plain(recipe.params),
        seed=recipe.seed,
        reading=_plain(asdict(advisor.reading)),
        task=SavedTask(**task.stated),
        history=history,
    )
    write_archive(path, header, rows, state)
    return notes


class SavedModel:
    """A model file that was read and checked. `notes` says if it has to be fitted again.

    A plug-in is imported only if the caller names it too, as `method`.
    """

    def __init__(self, path: Path, method: str | None = None) -> None:
        header, rows, state = read_archive(path, objects.fingerprint())
        self.path, name = path, header.method
        self._state: State | None = state
        if method not in (None, name):
            raise InputError(f"{path} was fitted with {name}, not {method}. Fit a new model.")
        if ":" in name and method is None:
            raise InputError(
                f"{path} was fitted with the plug-in {name!r}, and a model file runs no code by "
                f"itself. If you trust it, add --method {name} (in Python, method={name!r})."
            )
        with damage_reported(path), from_later_release(path):
            built = None if ":" in name else build_method(name, header.params)
            self.task = restated_task(**header.task.model_dump())
            self.reading = Reading.of(header.reading)
            self.history, self._structure = header.history.restored(rows, self.reading)
        built = built or build_method(name, header.params)
        self.recipe = Recipe(name, built, header.seed, header.params)
        self.notes = [] if state else [_refit_note(path, header)]

    def advisor(self) -> Advisor:
        parts = self.task, self.history, self.recipe, self.reading, self._structure
        if self._state is None:
            return advisor_class(self.task).fit(*parts)
        with damage_reported(self.path):
            if not isinstance(found := objects.decode(*self._state, _given(*parts)), Advisor):
                raise TypeError("it holds no fit")
        return found


def _given(
    task: Task, history: Rows, recipe: Recipe, reading: Reading, structure: Structure
) -> list[object]:
    """What the header and the rows restore, so that the fitted state only refers to it."""
    return [task, history, recipe, recipe.method, reading, structure]


@one_thread()
def _finish_fit(advisor: Advisor) -> None:
    """Some parts are fitted when a plan first needs them, so plan for one past row."""
    contexts = advisor.evidence.data.frame[list(advisor.screen.task.context)]
    served = advisor.screen.reasons(contexts[:100], {}) == "ok"
    if served.any():
        advisor.scenarios(contexts.iloc[[served.argmax()]]).decide(extrapolate=False)
    for planner in advisor.planners:
        _ = planner.calibrations


def _plain(options: dict[str, Any]) -> Any:
    try:
        return json.loads(json.dumps(options))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a model file holds only numbers, text, lists and mappings as parameters: {error}."
        ) from None


def _plug_in_note(path: Path, name: str) -> str:
    return (
        f"{path} holds the rows but no fit, since {name} is a plug-in. Each use fits it again, "
        "and has to name it as the method."
    )


def _refit_note(path: Path, header: ModelHeader) -> str:
    if header.method not in BUILT_IN:
        return _plug_in_note(path, header.method)
    return (
        f"{path} was fitted by other code (auf-bench {header.release}), so it is fitted again from "
        f"its stored rows, and its plans may differ. `auf-bench fit {path} --out NEW` saves "
        "that fit."
    )
