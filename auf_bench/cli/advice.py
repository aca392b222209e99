"""What the commands that learn from a user's history share."""

from pathlib import Path
from typing import Annotated

import typer

_METHOD, _SEED = "A name from `list`, or module:Class.", "The same seed gives the same answer."

TaskArgument = Annotated[str, typer.Argument(metavar="TASK", help="A task or benchmark file.")]
MethodOption = Annotated[str, typer.Option(help=_METHOD)]
ParamOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="A method parameter. Repeatable.")
]
SeedOption = Annotated[int, typer.Option(help=_SEED)]

# Where a saved model may stand in for the task, an option that was not given is None.
SourceArgument = Annotated[
    str, typer.Argument(metavar="TASK|MODEL", help="A task or benchmark file, or a saved model.")
]
SourceHistory = Annotated[
    Path | None, typer.Option(metavar="HISTORY", help="The table of past rows, with a task.")
]
SourceMethod = Annotated[str | None, typer.Option(help=_METHOD, show_default="cme-chain")]
SourceSeed = Annotated[int | None, typer.Option(help=_SEED, show_default="0")]
StageOption = Annotated[
    int,
    typer.Option(metavar="K", help="With stages or rounds: the one that the rows have reached."),
]
