"""The options that settle an ambiguous table."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="When a table is ambiguous")


Decimal = Annotated[str | None, _option("point|comma", "The decimal mark in 1.234.")]
Percent = Annotated[
    str | None, _option("points|fraction", "Whether 12% is 12 or 0.12 in the task.")
]
Missing = Annotated[
    list[str] | None, _option("COLUMN=CODE", "A code for a missing value. Repeatable.")
]
Encoding = Annotated[str | None, _option("NAME", "The text encoding, such as cp1251.")]
DateOrder = Annotated[
    str | None, _option("ORDER", "For 01/02/24: day-first, month-first or year-first.")
]
Exact = Annotated[
    list[str] | None, _option("COLUMN", "Keep every spelling of a category apart. Repeatable.")
]


def reading_of(
    decimal: Decimal,
    percent: Percent,
    missing: Missing,
    encoding: Encoding,
    dates: DateOrder,
    exact: Exact,
) -> "Reading":
    from auf_bench.tables.cells import Reading

    return Reading(decimal, percent, tuple(missing or ()), encoding, dates, tuple(exact or ()))
