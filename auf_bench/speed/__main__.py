"""Run parts of the speed benchmark, and print each as a Markdown table."""

import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from auf_bench.errors import unknown
from auf_bench.speed import comparison, survey

# Each part gets a scratch folder, and yields its header and then its rows as they are measured.
PARTS: dict[str, Callable[[Path], Iterator[list[str]]]] = {
    "peer": comparison.beside_peer,
    "methods": survey.methods,
    "commands": survey.commands,
    "recommend": survey.recommending,
    "workers": survey.workers,
}


def main(parts: Annotated[list[str] | None, typer.Argument(help=", ".join(PARTS))] = None) -> None:
    for name in parts or []:
        if name not in PARTS:
            raise typer.BadParameter(unknown("part", name, PARTS))
    for name in parts or PARTS:
        print(f"\n## {name}\n")
        with tempfile.TemporaryDirectory() as folder:
            for index, row in enumerate(PARTS[name](Path(folder))):
                print(f"| {' | '.join(row)} |", flush=True)
                if index == 0:
                    print("| --- " * len(row) + "|")


if __name__ == "__main__":
    typer.run(main)
