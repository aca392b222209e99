"""A history as independent evidence about the present, with what was found on the way."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from auf_bench.advice.checks import check_history
from auf_bench.advice.history import groups
from auf_bench.advice.history.calendar import Calendar
from auf_bench.advice.history.drift import find_drift
from auf_bench.advice.history.imputation import imputed, information_kept
from auf_bench.advice.history.working import Working
from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.decisions import OK
from auf_bench.problem.goal import Goal
from auf_bench.problem.graph import Graph
from auf_bench.problem.objective import Objective
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset, kish
from auf_bench.tables.dates import Dates
from auf_bench.tables.reader import Rows

NO_DRIFT = "none found"
_RECORDED = "outcome was recorded"
_FEWEST_RECORDED = 20
# Fewer blank outcomes than these could not change a plan under either reading.
_FEWEST_BLANKS, _LEAST_BLANK_SHARE = 3, 0.002
# With fewer groups, even their most lopsided split comes by chance more than once in 20.
_FEWEST_GROUPS = 6
_LEAST_UNTICKED = 0.02  # fewer blanks in a constant column are strays
_MOST_CASES = 2_000_000
_MOST_REPEATS = 4  # of a whole row, on average, in a table of counts


def history_columns(task: Task) -> list[str]:
    """What is read from a history as values. Groups are read as labels."""
    keys = task.recording
    return list(dict.fromkeys([*task.variables, *filter(None, (keys.time, keys.weight))]))


@dataclass(frozen=True)
class Evidence:
    """`data` is complete, and `task` has the `calendar`'s columns as context.

    `findings` are lines of the summary, by heading.
    """

    task: Task
    data: Dataset
    calendar: Calendar
    times: list[str]  # the context variables that new cases may have beyond the history
    correlation: float  # of the residuals within a group
    findings: dict[str, str]
    rows_used: int
    warnings: list[str]

    @classmethod
    def of(cls, task: Task, rows: Rows, seed: int) -> "Evidence":
        findings: dict[str, str] = {}
        data, named, kept = _shuffled(task, rows, findings)
        whole = len(data)
        blank = data.frame.isna()
        _check_blanks(task, blank)
        _check_ticks(data.frame.drop(columns=list(task.outcomes)))
        named += [] if task.recording.group else groups.tied(task, data.frame)
        if blank.any(axis=None):
            frame = imputed(task, data.frame, rng_for("imputation", seed))
            weights = data.weights * information_kept(task, data.frame)
            data = replace(data, frame=frame, weights=weights, recorded=~blank)
        data, correlation = _grouped(task, data, named, findings)
        data, present = _recent(task, data, rows, findings)
        warnings = _checked(task, data, findings["Drift"] if len(data) < whole else "")
        used = round(kept * len(data) / whole)
        dates = [name for name in task.context if _is_date(rows, name)]
        calendar = Calendar.fit(data.frame, dates, present)
        columns = calendar.columns(data.frame) | dict.fromkeys(present, data.time)
        data = replace(data, frame=data.frame.assign(**columns))
        times = [name for name in task.context if name in (*dates, task.recording.time)]
        task = calendar.extended(task, data.frame)
        return cls(task, data, calendar, times, correlation, findings, used, warnings)

    @cached_property
    def doubt(self) -> str:
        """OK, or why no row can be: an action that came with the group, in very few groups."""
        if (codes := self.data.groups) is None or len(np.unique(codes)) >= _FEWEST_GROUPS:
            return OK
        for name in self.task.actions:
            if (
                self.data.frame[name].where(self.data.has([name])).groupby(codes).nunique().max()
                < 2
            ):
                return f"too few groups to tell the effect of {name} from their luck"
        return OK

    def readings(self) -> list[tuple[Task, Dataset]]:
        """The task and rows under each reading of blank outcomes that has to be weighed."""
        stated = self.task.recording.blank_outcome
        blanks = int((~self.data.has(self.task.outcomes)).sum())
        unrecorded = _reading(self.task, "unrecorded"), self.data
        if stated == "unrecorded" or not blanks:
            return [unrecorded]
        if stated == "miss":
            return [self._missed()]
        matters = blanks >= max(_FEWEST_BLANKS, _LEAST_BLANK_SHARE * len(self.data))
        return [self._missed(), unrecorded] if matters else [unrecorded]

    def _missed(self) -> tuple[Task, Dataset]:
        """Being recorded becomes one more outcome that the goal asks for."""
        task, data = self.task, self.data
        dag = task.dag(list(task.actions))
        causes = {parent for name in task.outcomes for parent in dag[name]} | set(task.actions)
        parents = tuple(name for name in dag if name in causes and name not in task.outcomes)
        task = replace(
            _reading(task, "miss"),
            objective=Objective(Goal.parse([*task.goal.lines, f"`{_RECORDED}` > 0.5"])),
            graph=Graph(task.graph.parents | {_RECORDED: parents}, task.graph.blocks),
        )
        return task, replace(
            data, frame=data.frame.assign(**{_RECORDED: 1.0 * data.has(self.task.outcomes)})
        )


def _reading(task: Task, reading: Literal["miss", "unrecorded"]) -> Task:
    return replace(task, recording=replace(task.recording, blank_outcome=reading))


def _is_date(rows: Rows, name: str) -> bool:
    return isinstance(rows.kinds[name], Dates)


def _shuffled(
    task: Task, rows: Rows, findings: dict[str, str]
) -> tuple[Dataset, list[groups.Grouping], int]:
    """The rows that record anything, in canonical order; the groups that columns name; and how
    many rows of the table that is."""
    keys, frame = task.recording, rows.frame
    named = [groups.declared(task, rows)] if keys.group else list(groups.named_in_table(task, rows))
    is_void = frame[[*task.actions, *task.outcomes]].isna().all(axis=1).to_numpy()
    kept, weights = np.flatnonzero(~is_void), np.ones(len(frame))
    blanks = (
        frame[list(task.variables)]
        .iloc[kept]
        .isna()
        .sum()
        .sort_values(ascending=False, kind="stable")
    )
    if blanks.any() or is_void.any():
        void = f"rows without any action or outcome are left out ({is_void.sum():,})" * bool(
            is_void.any()
        )
        counts = listed(f"{name}: {count:,}" for name, count in blanks.items() if count)
        findings["Blanks"] = "; ".join(
            filter(None, [counts and f"rows with blanks are used ({counts})", void])
        )
    if not len(kept):
        raise InputError("no row has an action or an outcome. Fill them in.")
    if keys.weight:
        kept, weights, findings["Weights"] = _weighted(task, rows, kept)
    labels = pd.DataFrame(
        {f"\0{i}": grouping.codes for i, grouping in enumerate(named)}, frame.index
    )
    time = frame[keys.time].to_numpy(dtype=float) if keys.time else None
    data = (
        Dataset(frame[list(task.variables)].join(labels), weights, time=time).take(kept).shuffled()
    )
    named = [
        replace(g, codes=data.frame[name].to_numpy()) for g, name in zip(named, labels, strict=True)
    ]
    return replace(data, frame=data.frame[list(task.variables)]), named, len(np.unique(kept))


def _weighted(task: Task, rows: Rows, kept: Array) -> tuple[Array, Array, str]:
    """A table of counts is written out case by case. In any other, a row is one draw of luck,
    however many cases it stands for, so weights are scaled to Kish's effective number of rows."""
    name = str(task.recording.weight)
    given = rows.frame[name].to_numpy(dtype=float)
    if (bad := ~(given[kept] >= 0)).any():
        problem = "is no number of cases. Write a number from 0 up, or remove the row."
        raise rows.reader.table.fault(name, int(kept[bad.argmax()]), problem)
    is_table = _is_table(task, rows, kept, given[kept])
    if not len(kept := kept[given[kept] > 0]):
        raise InputError(f"{name} is 0 in every row. Fill it in, or remove `weight`.")
    counts = given[kept]
    if is_table:
        repeats = np.round(counts * min(_MOST_CASES / counts.sum(), 1)).astype(int)
        return (
            np.repeat(kept, repeats),
            np.ones(len(given)),
            f"{name} counts {counts.sum():,.0f} cases",
        )
    weights = np.zeros(len(given))
    weights[kept] = kish(counts)
    return kept, weights, f"by {name}, which leaves the evidence of {weights.sum():,.0f} equal rows"


def _is_table(task: Task, rows: Rows, kept: Array, counts: Array) -> bool:
    """Whether most cases are in cells that have a row for each of several outcomes. The cells may
    be broken down by further columns, such as the month, as long as no row then repeats."""
    frame, table = rows.frame.iloc[kept], rows.reader.table
    outcomes = frame.groupby(list(task.outcomes), dropna=False).ngroup().to_numpy()
    if (counts % 1).any() or outcomes.max() + 1 > len(frame) / 2:
        return False
    inputs = [frame[name].to_numpy() for name in task.variables if name not in task.outcomes]
    used = {table.position(name) for name in (*task.variables, str(task.recording.weight))}
    others = [
        rows.labels(header)[kept]
        for position, header in enumerate(table.header)
        if position not in used and table.header.count(header) == 1
    ]
    for keys, repeats in ((inputs, _MOST_REPEATS), ([*inputs, *others], 1)):
        cells = pd.Series(outcomes).groupby(keys, dropna=False)
        is_split = (cells.transform("nunique") > 1).to_numpy()
        if (
            counts[is_split].sum() > counts.sum() / 2
            and len(frame) <= repeats * cells.nunique().sum()
        ):
            return True
    return False


def _check_blanks(task: Task, blank: pd.DataFrame) -> None:
    for name in blank.columns[blank.all()]:
        raise InputError(f"{name} is blank in every row. Fill it in, or leave it out of the task.")
    for what, names in (
        ("outcome", task.outcomes),
        ("action and outcome", (*task.actions, *task.outcomes)),
    ):
        count = int((~blank[list(names)]).all(axis=1).sum())
        if count < min(_FEWEST_RECORDED, len(blank)):
            raise InputError(
                f"too few rows to learn from: {count} of {len(blank):,} have every {what}, and "
                f"{_FEWEST_RECORDED} are needed. Fill in the blanks, or add rows to the history."
            )


def _check_ticks(inputs: pd.DataFrame) -> None:
    """In a column of ticks the blanks are what varies, and imputing would tick them all."""
    for name in inputs.columns[inputs.isna().mean() >= _LEAST_UNTICKED]:
        if inputs[name].nunique() == 1:
            raise InputError(
                f"{name} has one value, and blanks. A blank is read as unknown, so {name} never "
                "varies. If it means no or 0, write that. Otherwise leave it out of the task."
            )


def _checked(task: Task, data: Dataset, cut: str) -> list[str]:
    """Warnings about the rows that are used. A refusal says why they are not all, if `cut`."""
    try:
        if data.recorded is not None:
            _check_blanks(task, ~data.recorded)
        return check_history(task, data.frame)
    except InputError as error:
        raise InputError(f"{cut}. In those, {error}" if cut else str(error)) from None


def _grouped(
    task: Task, data: Dataset, named: list[groups.Grouping], findings: dict[str, str]
) -> tuple[Dataset, float]:
    if (group := task.recording.group) and set(group) <= set(task.context):
        findings["Groups"] = f"new cases come from the same {listed(group)}, which is context"
        return data, 0.0
    working = Working.fit(task, data, np.full(len(data), True))
    found = named[0] if group else groups.most_shared(named, working)
    if found is None:
        return data, 0.0
    codes = groups.alone_where_blank(found.codes)
    correlation = working.sharing(codes).correlation
    findings["Groups"] = "found " * (not group) + found.describe(correlation)
    return replace(data, groups=codes), correlation


def _recent(
    task: Task, data: Dataset, rows: Rows, findings: dict[str, str]
) -> tuple[Dataset, dict[str, float]]:
    """The rows since the last break, and the present time if there is a trend to follow."""
    if (name := task.recording.time) is None or data.time is None:
        return data, {}
    if np.isnan(data.time).all():
        raise InputError(f"{name} is blank in every row. Fill it in, or remove `time`.")
    drift, said, undated = find_drift(task, data), [], np.isnan(data.time).sum()
    if drift.since is not None:
        data = data.take(np.flatnonzero(data.time >= drift.since))
        when = (
            pd.to_datetime(drift.since, unit="D").date()
            if _is_date(rows, name)
            else f"{drift.since:.10g}"
        )
        said.append(f"outcomes changed at {name} {when}, so only the rows from then on are used")
    if drift.has_trend:
        said.append(f"a trend in {name} is followed to the present")
    if said and undated:
        fate = "are placed at its median" if drift.since is None else "are left out"
        said.append(f"rows without {name} {fate} ({undated:,})")
    findings["Drift"] = "; ".join(said) or NO_DRIFT
    assert data.time is not None
    time = np.nan_to_num(data.time, nan=np.nanmedian(data.time))
    is_added = drift.has_trend and name not in task.context
    return replace(data, time=time), {name: float(time.max())} if is_added else {}
