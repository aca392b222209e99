"""A saved plan on a benchmark's simulator: what it really achieves, beside what it claims."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from auf_bench.advice.plan import CLASH_SUFFIX, PROBABILITIES, SCORE, SUPPORT
from auf_bench.arrays import Array
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.oracle import best_actions
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.errors import InputError
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone, without_baselines
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.progress import Progress
from auf_bench.tables.categories import Levels, Spellings, spelling
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.dates import are_dates, read_dates
from auf_bench.tables.sources import read_table

_BATCH_ROWS, _DRAWS = 256, 2000


def score_plan(benchmark: Benchmark, path: Path, seed: int, progress: Progress) -> pd.DataFrame:
    """A row per plan row: its `p_` columns, then its true `success`, `no_action` and `oracle`.

    The last three are empty where the simulator cannot take the row's context.
    """
    task = benchmark.task
    table = _with_context_restored(read_table(path, [*task.actions, SUPPORT], Reading()), benchmark)
    claims = [name for name in PROBABILITIES if name in table.header]
    rows = _columns(table, benchmark, [*task.context, *task.actions, *claims])
    usable = rows.dropna(subset=list(task.context))
    if usable.empty:
        raise InputError(f"{path}: no row has a whole context that the benchmark knows.")
    scores, rng = [], rng_for("score", benchmark.digest, seed)
    for start in range(0, len(usable), _BATCH_ROWS):
        progress("Scoring", start, len(usable))
        batch = usable.iloc[start : start + _BATCH_ROWS]
        contexts = batch[list(task.context)].reset_index(drop=True)
        actions = without_baselines(
            task, contexts, batch[list(task.actions)].reset_index(drop=True)
        )
        try:
            planned = checked(Decisions(actions), task, contexts, trusted=True)
        except InputError as error:
            first = table.frame.index[batch.index[0]]
            raise InputError(f"{path}: {error} (Context 0 is row {first}.)") from None
        rivals = {
            "success": planned.actions,
            "no_action": left_alone(task, len(batch)),
            "oracle": best_actions(benchmark, contexts, rng)[0],
        }
        worlds = Worlds.draw(benchmark, contexts, _DRAWS, rng)
        scores.append(pd.DataFrame({k: worlds.score(a) for k, a in rivals.items()}, batch.index))
    return rows[claims].join(pd.concat(scores))


def score_summary(scores: pd.DataFrame) -> dict[str, str]:
    """Each line of the printed summary by its heading."""
    scored = scores.dropna(subset="success")
    means = scored.mean()
    lines = {
        "Rows scored": f"{len(scored):,} of {len(scores):,}",
        "Doing nothing": f"{means['no_action']:.3f}",
        "This plan": f"{means['success']:.3f}",
        "Best possible": f"{means['oracle']:.3f}",
        "Regret": f"{means['oracle'] - means['success']:.3f}",
    }
    if "p_success" in scored and scored["p_success"].notna().any():
        gap = (scored["p_success"] - scored["success"]).abs().mean()
        lines["Claimed"] = f"{means['p_success']:.3f}, off by {gap:.3f} per row"
    return lines


def _with_context_restored(table: Table, benchmark: Benchmark) -> Table:
    """A context column named like one of the plan's own was saved with a suffix."""
    moved = {
        name + CLASH_SUFFIX: name
        for name in (*PROBABILITIES, SCORE, SUPPORT)
        if name in benchmark.task.context and name + CLASH_SUFFIX in table.header
    }
    frame = table.frame.drop(columns=list(moved.values()), errors="ignore")
    return replace(table, frame=frame.rename(columns=moved))


def _columns(table: Table, benchmark: Benchmark, names: list[str]) -> pd.DataFrame:
    reader, columns = ColumnReader(table, names, Reading()), {}
    for name in names:
        if (texts := benchmark.texts.get(name)) is None:
            columns[name] = pd.Series(_numbers(reader, name))
            continue
        levels = Levels.fit(
            Spellings(list(map(spelling, texts)), np.arange(len(texts))), texts, None, False
        )
        columns[name], unseen, _ = levels.read(reader.spellings(name))
        if name in benchmark.task.actions and unseen.any():
            raise table.fault(name, unseen, "is not one of its values.")
    return pd.DataFrame(columns)


def _numbers(reader: ColumnReader, name: str) -> Array:
    """A benchmark that was derived from dates holds them as days."""
    if are_dates(reader.table.column(name)):
        return read_dates(reader, name, None)[0]
    return reader.numbers(name, reader.numerals(name)).values
