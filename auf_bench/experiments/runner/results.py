"""The saved results of a run, and the names of their files and columns."""

import csv
import json
import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from auf_bench.benchmarks.regret import CHANCE
from auf_bench.errors import InputError
from auf_bench.experiments.runner.code import digest
from auf_bench.tables.writer import unescape_cell

FORMAT_VERSION = 2  # 1 knew only the chance, and had no column from `objective` on
CELLS, DECISIONS, STUDY, MANIFEST = "results.csv", "decisions.csv", "study.csv", "manifest.json"

CELL_NAMES = ["benchmark", "method", "n_train", "seed"]
_OF_CHANCE = [
    *("success", "no_action", "oracle", "regret", "estimate_error", "fit_seconds"),
    *("decide_seconds", "coverage", "interval_width", "peak_memory_mb"),
]
# Each true mean's column, with those of doing nothing and of the oracle.
RIVALS = {"success": ("no_action", "oracle")} | {
    name: (f"no_action_{name}", f"oracle_{name}") for name in ("value", "expected", "cost")
}
OF_OBJECTIVE = [
    *(column for name in ("value", "expected", "cost") for column in (name, *RIVALS[name])),
    *("shortfall", "expected_error", "expected_coverage", "expected_width"),
]
EXACT, LOWER_BOUND = "exact", "lower bound"  # what the oracle is, of the best staged policy
MEASURES = [*_OF_CHANCE, *OF_OBJECTIVE, "later_error", "reversed_edges"]
CELL_COLUMNS = [*CELL_NAMES, "status", *_OF_CHANCE, "error", "warnings", "objective", *OF_OBJECTIVE]
CELL_COLUMNS += ["later_error", "ceiling", "played", "reversed_edges", "reversed"]
_DECISION_COLUMNS_1 = [
    *CELL_NAMES,
    *("context", "success", "no_action", "oracle", "estimate", "is_probability", "low", "high"),
    *("no_action_estimate", "note", "context_values", "actions"),
]
DECISION_COLUMNS = [
    *(*_DECISION_COLUMNS_1, "value", *RIVALS["value"], "expected", "cost"),
    *("expected_estimate", "expected_low", "expected_high"),
]
_TEXT = {"benchmark", "method", "status", "error", "warnings", "note", "context_values", "actions"}
_TEXT |= {"objective", "ceiling", "played", "reversed"}
RESTORE = "Run the experiment again to restore the file."
_ROUNDING = 1e-6  # a spreadsheet may have saved the file with fewer digits


@dataclass(frozen=True)
class Results:
    """What a results folder holds. A table or manifest that it lacks is empty.

    In `cells` and `decisions`, absent text is "" and an absent number is NaN.
    """

    folder: Path
    cells: pd.DataFrame
    decisions: pd.DataFrame
    study_rows: pd.DataFrame
    manifest: dict[str, Any]


def load_results(folder: str | os.PathLike[str]) -> Results:
    folder = Path(folder)
    manifest = read_manifest(folder)
    if not ((folder / CELLS).is_file() or (folder / STUDY).is_file()):
        if manifest:
            raise InputError(f"{folder}: this run has not finished. Run it again to resume.")
        raise InputError(f"{folder}: there is no {CELLS} here. Give a folder written by `run`.")
    for name in (CELLS, DECISIONS, STUDY):
        if (folder / name).is_file():
            _require_whole(folder / name, manifest.get("checksums"))
    cells = _read_known(folder / CELLS, CELL_COLUMNS, required=[*CELL_NAMES, "status", "success"])
    decisions = _read_known(folder / DECISIONS, DECISION_COLUMNS, required=_DECISION_COLUMNS_1)
    cells["objective"] = cells["objective"].replace("", CHANCE)
    by_chance = cells.loc[cells["objective"] == CHANCE, "benchmark"]
    for table in (cells, decisions):
        _take_chance_as_value(table, table["benchmark"].isin(by_chance))
    _require_consistent(cells, folder / CELLS)
    study_rows = _read(folder / STUDY, manifest.get("text_columns", ()))
    if "text_columns" in manifest and "checksums" not in manifest:
        for name in study_rows.select_dtypes("str").columns.difference(manifest["text_columns"]):
            _numbers(study_rows[name], folder / STUDY, whole=False)
    return Results(folder, cells, decisions, study_rows, manifest)


def checksum(path: Path) -> str:
    """Line endings do not count, since git may convert them."""
    return digest(path.read_bytes().replace(b"\r\n", b"\n"))


def read_manifest(folder: Path) -> dict[str, Any]:
    """The folder's manifest, or {} if it has none."""
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    try:
        manifest: dict[str, Any] = json.loads(path.read_bytes())
        is_newer = manifest["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: this is damaged, or was not written by auf-bench.") from None
    if is_newer:
        raise InputError(
            f"{path}: this has format version {manifest['format_version']}, and this auf-bench "
            f"reads up to {FORMAT_VERSION}. Upgrade auf-bench."
        )
    return manifest


def _require_whole(path: Path, checksums: object) -> None:
    """Without checksums, as for a lone results.csv, only a row that is cut short can be seen."""
    if isinstance(checksums, dict):
        if checksums.get(path.name) != checksum(path):
            raise InputError(f"{path}: this was cut short or changed after the run. {RESTORE}")
        return
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    rows = csv.reader(lines)
    with suppress(csv.Error):  # left for pandas to report
        width = len(next(rows))
        if any(0 < len(row) < width for row in rows) or lines[-1]:
            raise InputError(f"{path}:{rows.line_num}: this row is cut short. {RESTORE}")


def _take_chance_as_value(table: pd.DataFrame, rows: "pd.Series[bool]") -> None:
    for value, chance in zip(
        *((name, *RIVALS[name]) for name in ("value", "success")), strict=True
    ):
        table[value] = table[value].mask(rows, table[chance])


def _require_consistent(cells: pd.DataFrame, path: Path) -> None:
    success, value = cells["success"], cells["value"]
    gap = (cells["oracle_value"] - value - cells["regret"]).abs() / value.abs().clip(lower=1)
    is_off, by_chance = gap > _ROUNDING, cells["objective"] == CHANCE
    for faulty, fault in (
        (cells.duplicated(CELL_NAMES), "this benchmark, method, n_train and seed came before"),
        (success.notna() & ~success.between(0, 1), "success is not from 0 to 1"),
        (~cells["status"].isin(["ok", "failed"]), "status is neither ok nor failed"),
        (is_off & by_chance, "regret is not oracle less success"),
        (is_off, "regret is not oracle_value less value"),
    ):
        if faulty.any():
            raise InputError(f"{path}:{faulty.argmax() + 2}: {fault}. {RESTORE}")


def _read_known(path: Path, columns: list[str], required: list[str]) -> pd.DataFrame:
    table = _read(path, _TEXT)
    if path.is_file() and (missing := [name for name in required if name not in table]):
        raise InputError(f"{path}:1: the column {missing[0]!r} is missing. {RESTORE}")
    table = table.reindex(columns=list(dict.fromkeys([*columns, *table.columns])))
    for name in columns:
        if name in _TEXT:
            table[name] = table[name].astype("str").fillna("")
        elif name == "is_probability":
            table[name] = table[name].astype("str").str.lower().isin(["true", "1", "1.0"])
        else:
            table[name] = _numbers(table[name], path, whole=name in (*CELL_NAMES, "context"))
    return table


def _numbers(column: "pd.Series", path: Path, whole: bool) -> "pd.Series":
    numbers = pd.to_numeric(column, errors="coerce")
    bad = (numbers % 1 != 0) if whole else (numbers.isna() & column.notna())
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f"{path}:{row + 2}: {column.name} must be a {'whole ' * whole}number, got "
            f"{str(column.iloc[row])!r}. {RESTORE}"
        )
    return numbers.astype("int64" if whole else "float64")


def _read(path: Path, text: Collection[str]) -> pd.DataFrame:
    if not path.is_file():
        return pd.DataFrame()
    try:
        table = pd.read_csv(
            path,
            dtype=dict.fromkeys(text, "str"),
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
        )
    except ValueError as error:
        raise InputError(f"{path}: cannot read this: {str(error).strip()}. {RESTORE}") from None
    for name in table.columns.intersection(list(text)):
        escaped = table[name].str.startswith("'", na=False)
        table.loc[escaped, name] = table.loc[escaped, name].map(unescape_cell)
    return table
