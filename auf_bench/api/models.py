"""Fitting once, and keeping the fit in a file."""

import warnings
from pathlib import Path

from auf_bench.advice.advisor import Advisor
from auf_bench.advice.saved.archive import check_model_path
from auf_bench.advice.saved.model import SavedModel, save_model
from auf_bench.advice.summary import fit_summary
from auf_bench.api.sources import ModelSource, refuse_overwriting
from auf_bench.progress import Progress, silent


def load_model(path: str | Path, method: str | None = None) -> Advisor:
    """The advisor that `advisor.save` or `auf-bench fit` wrote.

    A model that other code wrote is fitted again from its stored rows, with a warning. So is that
    of a plug-in, which has to be named as `method`, since a model file runs no code by itself.
    """
    model = SavedModel(Path(path).expanduser(), method)
    for note in model.notes:
        warnings.warn(note, stacklevel=2)
    return model.advisor()


def fit_model(
    source: ModelSource, out: Path, progress: Progress = silent
) -> tuple[dict[str, str], list[str]]:
    """Write a model file. Returns the lines of a summary by heading, and warnings for the user."""
    refuse_overwriting(out, source.files)
    check_model_path(out)
    progress("Reading the history", 0, 3)
    opened = source.open()
    progress(opened.step, 1, 3)
    advisor = opened.advisor()
    progress("Writing the model", 2, 3)
    notes = save_model(advisor, out)
    rows, columns = advisor.history.frame.shape
    holds = f"all {rows:,} past rows, in the task's {columns} columns: guard it like the history"
    summary = fit_summary(advisor, None) | {"Model": f"{out}, which holds {holds}"}
    return summary, [*advisor.notes, *notes]
