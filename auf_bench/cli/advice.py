"""What the commands that learn from a user's history share."""

from pathlib import Path
from typing import Annotated

import typer

TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help="A task or benchmark file.")]
HistoryOption = Annotated[Path, typer.Option(metavar="HISTORY", help="The table of past rows.")]
MethodOption = Annotated[str, typer.Option(help="A name from `list`, or module:Class.")]
ParamOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="A method parameter. Repeatable.")
]
SeedOption = Annotated[int, typer.Option(help="The same seed gives the same answer.")]
