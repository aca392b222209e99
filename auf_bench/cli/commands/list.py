"""`auf-bench list`."""

import shutil
import textwrap
from enum import StrEnum
from typing import Annotated

import typer


class Listing(StrEnum):
    benchmarks = "benchmarks"
    methods = "methods"
    experiments = "experiments"


def command(
    section: Annotated[Listing | None, typer.Argument(help="List only these.")] = None,
) -> None:
    """List the built-in benchmarks, methods with their parameters, and experiments."""
    from auf_bench.api.experiments_listing import built_in_files, built_in_methods

    blocks = []
    for shown in [section] if section else Listing:
        if shown is Listing.methods:
            entries = built_in_methods()
        else:
            entries = built_in_files("benchmark" if shown is Listing.benchmarks else "experiment")
        width = max((len(entry.name) for entry in entries), default=0)
        lines = [shown.capitalize()]
        for entry in entries:
            lines.append(_line(f"  {entry.name:{width}}", entry.description))
            settings = [(f"{key}: {default}", text) for key, default, text in entry.parameters]
            inner = max((len(setting) for setting, _ in settings), default=0)
            lines += [_line(f"      {setting:{inner}}", text) for setting, text in settings]
        blocks.append("\n".join(lines))
    print("\n\n".join(blocks))


def _line(head: str, text: str) -> str:
    width = max(shutil.get_terminal_size((100, 24)).columns - len(head) - 2, 30)
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return (f"{head}  " + ("\n" + " " * (len(head) + 2)).join(lines)).rstrip()
