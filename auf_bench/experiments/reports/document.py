"""A report's content, and the files that it is written to."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from auf_bench.atomic import write_text
from auf_bench.display.latex import latex_document
from auf_bench.display.markdown import markdown_document
from auf_bench.display.pages import render_page
from auf_bench.display.style import data_uri, saved_figures
from auf_bench.display.table import TextTable
from auf_bench.experiments.runner.results import Results
from auf_bench.tables.writer import write_table


@dataclass(frozen=True)
class Section:
    title: str
    tables: list[TextTable] = field(default_factory=list)
    figures: dict[Path, str] = field(default_factory=dict)  # PNG files, with their captions


def cleared_figures(folder: Path) -> Path:
    """The figures' folder, without the figures of an earlier report. Other files stay."""
    figures = folder / "figures"
    figures.mkdir(exist_ok=True)
    for path in saved_figures(figures):
        path.unlink(missing_ok=True)
    return figures


def write_summaries(
    results: Results, numbers: pd.DataFrame, tables: list[TextTable], caveats: list[str]
) -> None:
    folder, title = results.folder, results.manifest["name"]
    write_table(numbers, folder / "summary.csv")
    write_text(folder / "summary.md", markdown_document(title, caveats, tables))
    write_text(folder / "summary.tex", latex_document(caveats, tables))


def write_page(results: Results, sections: list[Section], caveats: list[str]) -> Path:
    page = render_page(
        "experiments/reports/templates/report.html",
        title=results.manifest["name"],
        description=results.manifest["spec"].get("description", ""),
        caveats=caveats,
        sections=[section for section in sections if section.tables or section.figures],
        setting={key: results.manifest.get(key, {}) for key in ("versions", "hardware")},
        data_uri=data_uri,
    )
    write_text(path := results.folder / "report.html", page)
    return path
