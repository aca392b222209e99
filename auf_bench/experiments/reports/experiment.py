"""The report of a table of cells."""

import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from auf_bench.atomic import write_text
from auf_bench.display.markdown import markdown_table
from auf_bench.display.style import save_figure, styled
from auf_bench.display.table import TextTable
from auf_bench.experiments.reports import document, published, result_figures, result_tables
from auf_bench.experiments.reports.catalogue import FIGURES, NEEDS
from auf_bench.experiments.reports.charts import Drawing
from auf_bench.experiments.reports.document import Section
from auf_bench.experiments.reports.outcome import Report
from auf_bench.experiments.reports.summary import Summary
from auf_bench.experiments.runner.results import Results
from auf_bench.tables.writer import write_table


def report_experiment(results: Results) -> Report:
    summary = Summary(results)
    caveats, tables = result_tables.caveats(summary), partial(result_tables.by_benchmark, summary)
    success, regret = tables("success", "regret")
    document.write_summaries(results, result_tables.numbers(summary), [success, regret], caveats)
    figures = document.cleared_figures(results.folder)
    main = _save(result_figures.results, summary, figures, "results")
    extra: dict[Path, str] = {}
    for name in summary.spec["figures"]:
        extra |= (drawn := _save(pkgutil.resolve_name(FIGURES[name]), summary, figures, name))
        if not drawn:
            caveats.append(f"The figure {name} is not drawn: it needs {NEEDS[name]}.")
    ranking = result_tables.ranking(summary)
    sections = [
        Section("Ranking", [ranking] if ranking.rows else []),
        Section("Success", [success], main),
        Section("Regret", [regret]),
        Section("Paired differences", tables("behind", "gain")),
        Section(published.TITLE, _published(summary)),
        Section("Figures", figures=extra),
        Section("Estimates", tables("estimate_error", "coverage", "interval_width")),
        Section("Times", tables("fit_seconds", "decide_seconds", "peak_memory_mb")),
        *(Section(table.title, [table]) for table in result_tables.messages(summary)),
        Section("Set-up", result_tables.setup(summary)),
    ]
    page = document.write_page(results, sections, caveats)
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
        openings = {text: f"## {published.TITLE}\n", numbers: ",".join(published.COLUMNS)}
        for path, opening in openings.items():
            if path.is_file() and path.read_bytes().startswith(opening.encode()):
                path.unlink()
        return []
    rows = published.verdicts(summary)
    table = published.verdict_table(summary, rows)
    write_table(rows.round(6), numbers)
    write_text(text, markdown_table(table) + "\n")
    return [table]
