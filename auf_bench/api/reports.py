"""Drawing a run's report again, and checking a run against a reference."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from auf_bench.errors import InputError
from auf_bench.experiments.reports.regression import Verdict, compare
from auf_bench.experiments.reports.spec import checked_spec
from auf_bench.experiments.runner.results import CELLS, RESTORE, STUDY, load_results

if TYPE_CHECKING:
    from auf_bench.experiments.reports.document import Report as Report


def report(folder: str | os.PathLike[str]) -> "Report":
    """Write a results folder's summaries, figures and page, from its saved records alone."""
    # Imported here, so that `check` loads no plotting library.
    from auf_bench.experiments.reports.document import report_experiment, report_study
    from auf_bench.experiments.studies.base import build_study

    results = load_results(folder)
    spec = checked_spec(results)
    if "study" not in spec:
        return report_experiment(results)
    study = build_study(spec["study"], spec["settings"])
    try:
        return report_study(results, study.present)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        if "checksums" in results.manifest:  # the rows are as the run wrote them
            raise
        raise InputError(
            f"{results.folder / STUDY}: these are not the rows of a {spec['study']} study "
            f"({type(error).__name__}: {error!s:.80}). {RESTORE}"
        ) from None


def check(
    folder: str | os.PathLike[str],
    against: str | os.PathLike[str],
    tolerance: float = 0.01,
) -> Verdict:
    """Compare two folders' results.csv, row by row on benchmark, label, n_train and seed."""
    if not 0 <= tolerance <= 1:
        raise InputError(
            f"the tolerance is a fall in a probability, from 0 to 1, got {tolerance:g}. "
            "For one percentage point, give 0.01. Other values may fall by that share of the best "
            "gain."
        )
    cells, reference = _cells(folder), _cells(against)
    if not ((reference["status"] == "ok") & reference["value"].notna()).any():
        raise InputError(
            f"{Path(against) / CELLS}: no cell of the reference has a result, so nothing could be "
            "compared. Give the folder of a finished run."
        )
    return compare(cells, reference, tolerance)


def _cells(folder: str | os.PathLike[str]) -> pd.DataFrame:
    results = load_results(folder)
    if not (results.folder / CELLS).is_file():
        raise InputError(
            f"{results.folder}: this is a study, which has no {CELLS}. Give the folder of an "
            "experiment with benchmarks and methods."
        )
    return results.cells
