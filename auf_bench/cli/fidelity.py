"""Printing what `derive` and `nhanes` made."""

import sys
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table

if TYPE_CHECKING:
    from auf_bench.api.derive import Derived

_PAIRS_LISTED = 3


def show(derived: "Derived") -> None:
    fidelity = derived.fidelity
    distances = {row["variable"]: row for row in fidelity.select("distance").to_dict("records")}
    numbers = (Column(header, justify="right") for header in ("explained", "distance"))
    table = Table(Column("variable", overflow="fold"), "mechanism", *numbers, box=box.SIMPLE_HEAD)
    for fit in derived.fits:
        explained = "" if fit.explained is None else f"{fit.explained:.3f}"
        row = distances[fit.name]
        table.add_row(fit.name, fit.form, explained, f"{row['other']} {row['gap']:.3f}")
    print(f"Fitted to {derived.real.rows:,} complete rows.")
    Console(markup=False, highlight=False, emoji=False).print(table)
    for goal in fidelity.select("goal").to_dict("records"):
        print(f"Goal rate: real {goal['real']:.3f}, generated {goal['generated']:.3f}")
    if pairs := fidelity.worst("correlation").head(_PAIRS_LISTED).to_dict("records"):
        print("Rank correlations that differ most:")
    for pair in pairs:
        print(
            f"  {pair['variable']} and {pair['other']}: real {pair['real']:.3f}, generated "
            f"{pair['generated']:.3f}"
        )
    print("Wrote", *derived.files, sep="\n  ")
    for note in derived.notes:
        print(f"warning: {note}", file=sys.stderr)
