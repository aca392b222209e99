"""Records joined into the tables of a results folder."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.benchmarks.regret import Yardstick, formula
from auf_bench.experiments.runner.jobs import Outcome, Record
from auf_bench.experiments.runner.results import (
    CELL_COLUMNS,
    CELL_NAMES,
    CELLS,
    DECISION_COLUMNS,
    DECISIONS,
    MEASURES,
    RIVALS,
)
from auf_bench.experiments.specs.reader import Cell
from auf_bench.parallel.process import Failure
from auf_bench.problem.decisions import Z90
from auf_bench.problem.objective import Means, Objective

# The columns of a method's estimate and interval, and the measures that they are judged by.
_CLAIMS = {
    "success": ("estimate", "low", "high"),
    "expected": ("expected_estimate", "expected_low", "expected_high"),
}
_JUDGED = {
    "success": ("estimate_error", "coverage", "interval_width"),
    "expected": ("expected_error", "expected_coverage", "expected_width"),
}


def cell_tables(
    cells: Sequence[Cell], outcomes: Sequence[tuple[Outcome, Outcome]]
) -> dict[str, pd.DataFrame]:
    """Decisions and results, from each cell's own outcome and that of its scenario's oracle."""
    rows = []
    decisions: dict[str, list[Any]] = {name: [] for name in DECISION_COLUMNS}
    for cell, (own, oracle) in zip(cells, outcomes, strict=True):
        values = (cell.benchmark.name, cell.method.label, cell.n_train, cell.seed)
        names = dict(zip(CELL_NAMES, values, strict=True))
        objective = cell.benchmark.benchmark.task.objective
        truth = _truth(objective, own, oracle)
        rows.append({**names, "objective": formula(objective), **_result(own, oracle, truth)})
        if isinstance(own, Failure) or isinstance(oracle, Failure):
            continue
        n = cell.benchmark.contexts
        columns = {
            **{"is_probability": False, "note": ""},
            **{name: value for name, value in own.items() if value is not None},
            **{"context": list(range(n)), "context_values": oracle["context_values"]},
            **truth,
            **names,
        }
        for name, column in decisions.items():
            value = columns.get(name, math.nan)
            column += value if isinstance(value, list) else [value] * n
    results = pd.DataFrame(rows, columns=CELL_COLUMNS).astype(dict.fromkeys(MEASURES, float))
    return {DECISIONS: pd.DataFrame(decisions), CELLS: results}


def _truth(objective: Objective, own: Outcome, oracle: Outcome) -> dict[str, list[float]]:
    """The true means in each context, by column, of as many rivals as have not failed."""
    if isinstance(oracle, Failure):
        return {}
    alone, best = (Means(*map(np.array, oracle[key])) for key in ("no_action_means", "means"))
    yardstick, columns = Yardstick(objective, best, alone), dict[str, Array]()
    for index, means in enumerate((alone, best)):
        columns |= {
            RIVALS[k][index]: v for k, v in yardstick.measures(means).items() if k in RIVALS
        }
    if not isinstance(own, Failure):
        columns |= yardstick.measures(Means(*map(np.array, own["means"])))
    return {name: column.tolist() for name, column in columns.items()}


def _result(own: Outcome, oracle: Outcome, truth: dict[str, list[float]]) -> dict[str, Any]:
    failed = {"status": "failed", "warnings": ""}
    if isinstance(oracle, Failure):
        return {**failed, "error": f"the oracle failed: {oracle.reason}"}
    means = {name: fmean(column) for name, column in truth.items()}
    if isinstance(own, Failure):
        return {**failed, **means, "error": own.reason}
    return {
        **means,
        **{name: own.get(name) for name in ("fit_seconds", "decide_seconds", "peak_memory_mb")},
        **{name: own.get(name) for name in ("later_error", "played", "reversed_edges", "reversed")},
        **_calibration(own, truth),
        "ceiling": oracle.get("ceiling"),
        "status": "ok",
        "regret": means["oracle_value"] - means["value"],
        "error": "",
        "warnings": " | ".join(own["warnings"]),
    }


def _calibration(record: Record, truth: dict[str, list[float]]) -> dict[str, float]:
    """How the method's own estimates compare with the truth, in the contexts that have one."""
    found = {}
    for name, (error, coverage, width) in _JUDGED.items():
        estimates, *ends = map(record.get, _CLAIMS[name])
        if pairs := _complete(truth.get(name), estimates):
            found[error] = fmean(abs(true - estimate) for true, estimate in pairs)
        errors = record.get("scoring_errors", {}).get(name) or [0.0] * len(truth.get(name, ()))
        if rows := _complete(truth.get(name), *ends, errors):
            found[coverage] = fmean(_covers(*row) for row in rows)
            found[width] = fmean(high - low for _, low, high, _ in rows)
    return found


def _covers(true: float, low: float, high: float, error: float) -> bool:
    """A truth that is measured with a standard `error` widens the interval, in quadrature."""
    slack = math.hypot(half := (high - low) / 2, Z90 * error) - half
    return low - slack <= true <= high + slack


def _complete(*columns: list[float] | None) -> list[tuple[float, ...]]:
    rows = zip(*(column or () for column in columns), strict=False)
    return [row for row in rows if not math.isnan(sum(row))]
