"""The options that settle an ambiguous table."""

from collections.abc import Callable
from inspect import signature
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from auf_bench.tables.cells import Reading


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, rich_help_panel="When a table is ambiguous")


def _reading(
    decimal: Annotated[str | None, _option("point|comma", "The decimal mark in 1.234.")] = None,
    percent: Annotated[
        str | None, _option("points|fraction", "Whether 12% is 12 or 0.12 in the task.")
    ] = None,
    missing: Annotated[
        list[str] | None, _option("COLUMN=CODE", "A code for a missing value. Repeatable.")
    ] = None,
    encoding: Annotated[str | None, _option("NAME", "The text encoding, such as cp1251.")] = None,
    dates: Annotated[
        str | None, _option("ORDER", "For 01/02/24: day-first, month-first or year-first.")
    ] = None,
    exact: Annotated[
        list[str] | None, _option("COLUMN", "Keep every spelling of a category apart. Repeatable.")
    ] = None,
) -> "Reading":
    from auf_bench.tables.cells import Reading

    return Reading(decimal, percent, tuple(missing or ()), encoding, dates, tuple(exact or ()))


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """The command with those options in place of its last parameter, `reading`."""
    own, options = signature(command), signature(_reading).parameters

    def expanded(**given: Any) -> None:
        command(reading=_reading(**{name: given.pop(name) for name in options}), **given)

    parameters = [*list(own.parameters.values())[:-1], *options.values()]
    vars(expanded)["__signature__"] = own.replace(parameters=parameters)
    expanded.__doc__ = command.__doc__
    return expanded
