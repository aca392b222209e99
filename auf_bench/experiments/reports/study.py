"""The report of a study, from the table and figures that the study itself presents."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from auf_bench.display.style import saved_figures, styled
from auf_bench.display.table import TextTable, as_text, settings_text
from auf_bench.experiments.reports import document
from auf_bench.experiments.reports.document import Section
from auf_bench.experiments.reports.outcome import Report
from auf_bench.experiments.reports.published import beside_bank_case
from auf_bench.experiments.runner.results import Results


def report_study(results: Results, present: Callable[[pd.DataFrame, Path], pd.DataFrame]) -> Report:
    spec, figures, note = results.manifest["spec"], document.cleared_figures(results.folder), ""
    with styled():
        numbers = present(results.study_rows, figures)
    if spec["study"] == "bank-case":
        numbers, note = beside_bank_case(numbers)
    table = TextTable("Summary", as_text(numbers), _key_count(numbers), note)
    document.write_summaries(results, numbers, [table], [])
    drawn = {path: path.stem for path in saved_figures(figures) if path.suffix == ".png"}
    settings = [(name, settings_text(value)) for name, value in spec["settings"].items()]
    setup = TextTable("Set-up", pd.DataFrame(settings, columns=["setting", "value"]), keys=2)
    sections = [
        Section("Summary", [table]),
        Section("Figures", figures=drawn),
        Section("Set-up", [setup] if settings else []),
    ]
    return Report(table.cells, figures, document.write_page(results, sections, []), [])


def _key_count(table: pd.DataFrame) -> int:
    """The fewest leading columns, three at most, that tell the rows apart."""
    counts = range(1, min(table.shape[1], 3) + 1)
    return next((n for n in counts if not table.iloc[:, :n].duplicated().any()), 1)
