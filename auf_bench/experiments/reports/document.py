"""The report of an experiment or a study: its sections, and the files that they are written to."""

import pkgutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd

from auf_bench.atomic import write_text
from auf_bench.display.latex import latex_document
from auf_bench.display.markdown import markdown_document, markdown_table
from auf_bench.display.pages import render_page
from auf_bench.display.style import data_uri, save_figure, saved_figures, styled
from auf_bench.display.table import TextTable, as_text, settings_text
from auf_bench.experiments.reports import published, result_figures, result_tables
from auf_bench.experiments.reports.charts import Drawing
from auf_bench.experiments.reports.spec import FIGURES, NEEDS
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import Results
from auf_bench.tables.writer import write_table

_OF_ESTIMATES = (
    *("estimate_error", "coverage", "interval_width", "later_error"),
    *("expected_error", "expected_coverage", "expected_width"),
)


@dataclass(frozen=True)
class Report:
    """`table` is the summary in printable text, and `caveats` what its reader must know."""

    table: pd.DataFrame
    figures: Path
    page: Path
    caveats: list[str]


@dataclass(frozen=True)
class Section:
    title: str
    tables: list[TextTable] = field(default_factory=list)
    figures: dict[Path, str] = field(default_factory=dict)  # PNG files, with their captions


def report_experiment(results: Results) -> Report:
    summary = Summary(results)
    caveats, tables = result_tables.caveats(summary), partial(result_tables.by_benchmark, summary)
    (value, regret), details = tables("value", "regret"), tables(*result_tables.details(summary))
    details += tables("reversed_edges")
    objectives = result_tables.objectives(summary)
    written = [*objectives, value, regret, *details]
    _write_summaries(results, result_tables.numbers(summary), written, caveats)
    figures = _cleared_figures(results.folder)
    main = _save(result_figures.results, summary, figures, "results")
    extra: dict[Path, str] = {}
    for name in summary.spec["figures"]:
        extra |= (drawn := _save(pkgutil.resolve_name(FIGURES[name]), summary, figures, name))
        if not drawn:
            caveats.append(f"The figure {name} is not drawn: it needs {NEEDS[name]}.")
    ranking = result_tables.ranking(summary)
    sections = [
        Section("Ranking", [ranking] if ranking.rows else []),
        Section("Objectives", objectives),
        Section(value.title, [value], main),
        Section("Regret", [regret]),
        *(Section(table.title, [table]) for table in details),
        Section("Paired differences", tables("behind", "gain")),
        Section(published.TITLE, _published(summary)),
        Section("Figures", figures=extra),
        Section("Estimates", tables(*_OF_ESTIMATES)),
        Section("Times", tables("fit_seconds", "decide_seconds", "peak_memory_mb")),
        *(Section(table.title, [table]) for table in result_tables.messages(summary)),
        Section("Set-up", result_tables.setup(summary)),
    ]
    page = _write_page(results, sections, caveats)
    return Report(result_tables.overview(summary), figures, page, caveats)


@styled()
def _save(
    draw: Callable[[Summary], Iterator[Drawing]], summary: Summary, folder: Path, name: str
) -> dict[Path, str]:
    """Save a figure's pages as `name`, `name-2`, ..., and return their captions by PNG file."""
    captions = {}
    for page, drawing in enumerate(draw(summary), start=1):
        stem = name if page == 1 else f"{name}-{page}"
        save_figure(drawing.figure, folder / stem)
        captions[folder / f"{stem}.png"] = drawing.caption.strip()
    return captions


def _published(summary: Summary) -> list[TextTable]:
    """Write the comparison with the paper if the spec asks for one, or remove an earlier one."""
    text, numbers = (summary.results.folder / f"published.{suffix}" for suffix in ("md", "csv"))
    if not summary.spec["published"]:
        openings = {text: f"## {published.TITLE}\n", numbers: ",".join(published.COLUMNS[:-1])}
        for path, opening in openings.items():
            if path.is_file() and path.read_bytes().startswith(opening.encode()):
                path.unlink()
        return []
    rows = published.verdicts(summary)
    table = published.verdict_table(summary, rows)
    write_table(rows.round(6), numbers)
    write_text(text, markdown_table(table) + "\n")
    return [table]


def report_study(results: Results, present: Callable[[pd.DataFrame, Path], pd.DataFrame]) -> Report:
    """From the table and the figures that the study itself presents."""
    spec, figures, note = results.manifest["spec"], _cleared_figures(results.folder), ""
    with styled():
        numbers = present(results.study_rows, figures)
    if spec["study"] == "bank-case":
        numbers, note = published.beside_bank_case(numbers)
    table = TextTable("Summary", as_text(numbers), _key_count(numbers), note)
    _write_summaries(results, numbers, [table], [])
    drawn = {path: path.stem for path in saved_figures(figures) if path.suffix == ".png"}
    settings = [(name, settings_text(value)) for name, value in spec["settings"].items()]
    setup = TextTable("Set-up", pd.DataFrame(settings, columns=["setting", "value"]), keys=2)
    sections = [
        Section("Summary", [table]),
        Section("Figures", figures=drawn),
        Section("Set-up", [setup] if settings else []),
    ]
    return Report(table.cells, figures, _write_page(results, sections, []), [])


def _key_count(table: pd.DataFrame) -> int:
    """The fewest leading columns, three at most, that tell the rows apart."""
    counts = range(1, min(table.shape[1], 3) + 1)
    return next((n for n in counts if not table.iloc[:, :n].duplicated().any()), 1)


def _cleared_figures(folder: Path) -> Path:
    """The figures' folder, without the figures of an earlier report. Other files stay."""
    figures = folder / "figures"
    figures.mkdir(exist_ok=True)
    for path in saved_figures(figures):
        path.unlink(missing_ok=True)
    return figures


def _write_summaries(
    results: Results, numbers: pd.DataFrame, tables: list[TextTable], caveats: list[str]
) -> None:
    folder, title = results.folder, results.manifest["name"]
    write_table(numbers, folder / "summary.csv")
    write_text(folder / "summary.md", markdown_document(title, caveats, tables))
    write_text(folder / "summary.tex", latex_document(caveats, tables))


def _write_page(results: Results, sections: list[Section], caveats: list[str]) -> Path:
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
