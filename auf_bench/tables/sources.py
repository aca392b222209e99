"""A file or a DataFrame as a table of cells."""

import codecs
import json
import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes
from pandas.io.common import get_handle
from pyreadstat import read_sas7bdat, read_xport

from auf_bench.errors import InputError
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.csv import read_delimited
from auf_bench.tables.layout import tidied

_FORMATS = "Save it as CSV, xlsx, Parquet, Feather, JSON Lines, Stata, SAS or SPSS."
_UNREAD = r"\.(xlsb?|ods|numbers|json|xml|html?|pdf|docx?|rds|rda|rdata|pkl|h5|db|7z|rar)"
# Among all code pages, a table's few words are too little to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def _read_transport(path: Path) -> Any:
    """The format records no count of rows, so only a part of a row at the end shows a cut."""
    (frame, about), rows = read_xport(path), path.read_bytes().partition(b"*******OBS")[2][67:]
    if rows[len(frame) * sum(about.variable_storage_width.values()) :].strip():
        raise ValueError("it is cut short")
    return frame


# Whole numbers beside nulls must not become floats, which would round long IDs.
_TYPED: dict[str, Callable[[Path], Any]] = {
    **dict.fromkeys([".parquet", ".pq"], partial(pd.read_parquet, dtype_backend="numpy_nullable")),
    ".feather": partial(pd.read_feather, dtype_backend="numpy_nullable"),
    ".dta": pd.read_stata,
    ".sav": pd.read_spss,
    ".sas7bdat": lambda path: read_sas7bdat(path)[0],
    ".xpt": _read_transport,
}


def split_sheet(path: Path) -> tuple[Path, str | None]:
    """`book.xlsx#Sheet` as its file and its sheet."""
    found = re.fullmatch(r"(?is)(.*\.xls[xm])#(.+)", path.name)
    return (path.with_name(found[1]), found[2]) if found and not path.exists() else (path, None)


def read_table(path: Path, names: Sequence[str], reading: Reading, tidy: bool = True) -> Table:
    """The table in a file, whose suffix names its format. `names` help to find its header.

    Unless it is to be `tidy`, it keeps its blank rows, totals and notes.
    """
    path, sheet = split_sheet(path)
    if not path.exists() or path.is_dir():
        raise InputError(f"there is no file {str(path)!r}. Check the path.")
    try:
        table = _read(path, sheet, list(names), reading.encoding)
    except (InputError, MemoryError, PermissionError):
        raise
    except Exception as error:  # each library fails on a damaged file in its own ways
        problem = f"cannot read this as a {path.suffix} file ({str(error).strip()[:200]})."
        raise InputError(f"{path}: {problem} Mend it, or save it without a password.") from None
    return tidied(table) if tidy and path.suffix.lower() not in _TYPED else table


def from_frame(frame: object, source: str) -> Table:
    """A DataFrame as a table, whose messages name rows by their index."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{source} must be a pandas DataFrame, got {type(frame).__name__}.")
    return Table(source, frame)


def _read(path: Path, sheet: str | None, names: list[str], encoding: str | None) -> Table:
    if (suffix := path.suffix.lower()) in (".xlsx", ".xlsm"):
        from auf_bench.tables.excel import read_workbook

        return read_workbook(path, sheet, names)
    if suffix in _TYPED:
        frame = _TYPED[suffix](path)
        frame = frame.reset_index(drop=not any(frame.index.names), allow_duplicates=True)
        return Table(str(path), frame.set_axis(frame.index + 1))
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", path.name.lower())).suffix
    if re.fullmatch(_UNREAD, suffix):
        raise InputError(f"{path}: cannot read {suffix} files. {_FORMATS}")
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        text, encoding = _decoded(opened.handle.read(), encoding, path)
    if suffix not in (".jsonl", ".ndjson"):
        return read_delimited(text, str(path), names, encoding)
    lines = ",\n".join(line.strip() or "{}" for line in re.split("\r\n?|\n", text))
    frame = pd.DataFrame(json.loads(f"[{lines}]"), dtype=object).rename(lambda row: row + 1)
    return Table(str(path), frame, encoding=encoding)


def _decoded(content: bytes, encoding: str | None, path: Path) -> tuple[str, str | None]:
    """The text, and the name of its encoding unless that is Unicode."""
    allowed = [codecs.lookup(encoding).name] if encoding else _ENCODINGS
    # The library's test for prose takes columns of symbols for garbled text, even in valid UTF-8.
    # With an empty sample it goes by whether the whole file decodes.
    match = from_bytes(content, 1, 0, cp_isolation=allowed, preemptive_behaviour=False).best()
    if match is None and b"\0" not in content:
        remedy = "Save it as CSV UTF-8 or xlsx, or name its encoding, as in --encoding cp1251."
        raise InputError(f"{path}: this is not {encoding or 'Unicode or Windows-1252'}. {remedy}")
    if match is None or (text := str(match)).count("\0", 0, 4096) > 3:
        raise InputError(f"{path}: this is not text, nor a format that can be read. {_FORMATS}")
    if not text.strip():
        raise InputError(f"{path}: this file is empty. A table needs a header and rows.")
    return text, None if match.encoding.startswith(("utf", "ascii")) else match.encoding
