"""A saved plan on a benchmark's simulator: what it really achieves, beside what it claims."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from auf_bench.advice.plan import CLASH_SUFFIX, PROBABILITIES, SCORE, SUPPORT
from auf_bench.arrays import Array
from auf_bench.benchmarks.benchmark import Benchmark
from auf_bench.benchmarks.oracle import CONTEXTS_PER_SEARCH, best_actions, lacks_plan
from auf_bench.benchmarks.regret import Yardstick, formula
from auf_bench.benchmarks.worlds import Worlds
from auf_bench.display.table import places_for
from auf_bench.errors import InputError
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.choices import left_alone, without_baselines
from auf_bench.problem.decisions import Decisions, checked
from auf_bench.problem.objective import Means, Objective
from auf_bench.progress import Progress
from auf_bench.tables.categories import Levels, Spellings, spelling
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader
from auf_bench.tables.dates import are_dates, read_dates
from auf_bench.tables.sources import read_table

_DRAWS = 2000
_EXPECTED, _CHANCES = "expected", ("success", "shortfall")


@dataclass(frozen=True)
class Scores:
    """The plan's own figures and its true means, in those of its `rows` that could be scored.

    A row cannot be if its context is unknown, or if it is left alone where that is not on offer.
    """

    rows: int
    claims: pd.DataFrame
    means: Means
    yardstick: Yardstick


def score_plan(benchmark: Benchmark, path: Path, seed: int, progress: Progress) -> Scores:
    task = benchmark.task
    if task.is_staged:
        raise InputError(
            "this benchmark has stages or rounds, so later actions depend on what is seen, and no "
            "table is a whole plan. Score a method on it with `auf-bench run`."
        )
    table = _with_context_restored(read_table(path, [*task.actions, SUPPORT], Reading()), benchmark)
    claims = [name for name in PROBABILITIES if name in table.header]
    expected = "plan_" * (_EXPECTED in task.variables) + _EXPECTED
    claims += [expected] * (expected in table.header and task.objective.has_quantity)
    rows = _columns(table, benchmark, [*task.context, *task.actions, *claims])
    usable = rows.dropna(subset=list(task.context))
    if usable.empty:
        raise InputError(f"{path}: no row has a whole context that the benchmark knows.")
    scores, idle, rng = [], [], rng_for("score", benchmark.stream, seed)
    for start in range(0, len(usable), CONTEXTS_PER_SEARCH):
        progress("Scoring", start, len(usable))
        batch = usable.iloc[start : start + CONTEXTS_PER_SEARCH]
        contexts = batch[list(task.context)].reset_index(drop=True)
        actions = without_baselines(
            task, contexts, batch[list(task.actions)].reset_index(drop=True)
        )
        try:
            planned = checked(Decisions(actions), task, contexts, trusted=True)
        except InputError as error:
            first = table.frame.index[batch.index[0]]
            raise InputError(f"{path}: {error} (Context 0 is row {first}.)") from None
        idle.append(lacks_plan(benchmark, contexts, planned.actions))
        rivals = (
            planned.actions,
            best_actions(benchmark, contexts, rng)[0],
            left_alone(task, len(batch)),
        )
        worlds = Worlds.draw(benchmark, contexts, _DRAWS, rng)
        scores.append([worlds.judge(actions) for actions in rivals])
    if not (kept := ~np.concatenate(idle)).any():
        raise InputError(f"{path}: every row is left alone, which the benchmark does not offer.")
    own, oracle, no_action = (Means(*parts) for parts in np.concatenate(scores, -1)[..., kept])
    given = usable.loc[kept, claims].rename(columns={expected: _EXPECTED})
    return Scores(len(rows), given, own, Yardstick(task.objective, oracle, no_action))


def score_summary(scores: Scores) -> dict[str, str]:
    """Each line of the printed summary by its heading."""
    yardstick, objective = scores.yardstick, scores.yardstick.objective
    rivals = {
        "Doing nothing": yardstick.no_action,
        "This plan": scores.means,
        "Best possible": yardstick.oracle,
    }
    truth = {rival: pd.DataFrame(yardstick.measures(means)) for rival, means in rivals.items()}
    means = pd.DataFrame({rival: table.mean() for rival, table in truth.items()}).T
    alone, own, best = means["value"]
    places = {
        name: 3 if name in _CHANCES else places_for(c.abs().max()) for name, c in means.items()
    }
    places["value"] = 3 if objective.is_chance else places_for(best - alone or best)
    lines = {"Rows scored": f"{len(scores.claims):,} of {scores.rows:,}"}
    if not objective.is_chance:
        lines["Value"] = formula(objective)
    for rival in rivals:
        texts = {name: f"{column[rival]:z,.{places[name]}f}" for name, column in means.items()}
        lines[rival] = texts.pop("value") + _details(texts, objective)
    lines["Regret"] = f"{best - own:z,.{places['value']}f}"
    if not objective.is_chance and best > alone:
        lines["Share of the best gain"] = f"{(own - alone) / (best - alone):z.1%}"
    for heading, claim, name in (
        ("Claimed", "p_success", "success"),
        ("Claimed quantity", _EXPECTED, _EXPECTED),
    ):
        if name in means and claim in scores.claims and (said := scores.claims[claim]).count():
            gap, form = (said - truth["This plan"][name].to_numpy()).abs(), f"z,.{places[name]}f"
            lines[heading] = f"{said.mean():{form}}, off by {gap.mean():{form}} per row"
    return lines


def _details(texts: dict[Hashable, str], objective: Objective) -> str:
    said = [
        f"{'chance' if name == 'success' else name} {text}"
        for name, text in texts.items()
        if name != "success" or not objective.is_chance
    ]
    return f" ({', '.join(said)})" if said else ""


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
