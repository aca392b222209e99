"""From a table to a task file to fill in."""

from pathlib import Path

from auf_bench.advice.starter import starter_task
from auf_bench.atomic import write_text
from auf_bench.errors import InputError
from auf_bench.tables.cells import Reading
from auf_bench.tables.sources import read_table, split_sheet


def init(table: Path, out: Path, reading: Reading, force: bool = False) -> None:
    """Write `out`, which describes the columns of `table`. Only `force` replaces a file."""
    if out.suffix.lower() not in (".yaml", ".yml") or out.is_dir():
        raise InputError(f"{out}: a task is a YAML file. Name one, such as task.yaml.")
    if out.exists() and not force:
        raise InputError(f"{out} exists. Change --out, or add --force to replace it.")
    text = starter_task(read_table(table, [], reading), reading)
    if out.exists() and out.samefile(split_sheet(table)[0]):
        raise InputError(f"{out} is also the table, and would be overwritten. Change --out.")
    write_text(out, text)
