"""Records joined into the tables of a results folder."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from auf_bench.experiments.runner.jobs import Outcome, Record
from auf_bench.experiments.runner.results import (
    CELL_COLUMNS,
    CELL_NAMES,
    CELLS,
    DECISION_COLUMNS,
    DECISIONS,
    MEASURES,
)
from auf_bench.experiments.specs.reader import Cell
from auf_bench.parallel.process import Failure


def cell_tables(
    cells: Sequence[Cell], outcomes: Sequence[tuple[Outcome, Outcome]]
) -> dict[str, pd.DataFrame]:
    """Decisions and results, from each cell's own outcome and that of its scenario's oracle."""
    rows = []
    decisions: dict[str, list[Any]] = {name: [] for name in DECISION_COLUMNS}
    for cell, (own, oracle) in zip(cells, outcomes, strict=True):
        values = (cell.benchmark.name, cell.method.label, cell.n_train, cell.seed)
        names = dict(zip(CELL_NAMES, values, strict=True))
        rows.append({**names, **_result(own, oracle)})
        if isinstance(own, Failure) or isinstance(oracle, Failure):
            continue
        n = cell.benchmark.contexts
        columns = {
            **{"is_probability": False, "note": ""},
            **{name: value for name, value in own.items() if value is not None},
            **{name: oracle[name] for name in ("no_action", "context_values")},
            **{"context": list(range(n)), "oracle": oracle["success"], **names},
        }
        for name, column in decisions.items():
            value = columns.get(name, math.nan)
            column += value if isinstance(value, list) else [value] * n
    results = pd.DataFrame(rows, columns=CELL_COLUMNS).astype(dict.fromkeys(MEASURES, float))
    return {DECISIONS: pd.DataFrame(decisions), CELLS: results}


def _result(own: Outcome, oracle: Outcome) -> dict[str, Any]:
    failed = {"status": "failed", "warnings": ""}
    if isinstance(oracle, Failure):
        return {**failed, "error": f"the oracle failed: {oracle.reason}"}
    shared = {"no_action": fmean(oracle["no_action"]), "oracle": fmean(oracle["success"])}
    if isinstance(own, Failure):
        return {**failed, **shared, "error": own.reason}
    success = fmean(own["success"])
    return {
        **shared,
        **{name: own.get(name) for name in ("fit_seconds", "decide_seconds", "peak_memory_mb")},
        **_calibration(own),
        "status": "ok",
        "success": success,
        "regret": shared["oracle"] - success,
        "error": "",
        "warnings": " | ".join(own["warnings"]),
    }


def _calibration(record: Record) -> dict[str, float]:
    """How the method's own estimates compare with the truth, in the contexts that have one."""
    found = {}
    truth = record["success"]
    if pairs := _complete(truth, record.get("estimate")):
        found["estimate_error"] = fmean(abs(p - estimate) for p, estimate in pairs)
    if triples := _complete(truth, record.get("low"), record.get("high")):
        found["coverage"] = fmean(low <= p <= high for p, low, high in triples)
        found["interval_width"] = fmean(high - low for _, low, high in triples)
    return found


def _complete(*columns: list[float] | None) -> list[tuple[float, ...]]:
    rows = zip(*(column or () for column in columns), strict=False)
    return [row for row in rows if not math.isnan(sum(row))]
