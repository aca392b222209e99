"""A history as independent evidence about the present, with what was found on the way."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from auf_bench.advice.checks import check_history
from auf_bench.advice.history import groups
from auf_bench.advice.history.blanks import check_blanks, check_ticks, describe_blanks
from auf_bench.advice.history.calendar import Calendar
from auf_bench.advice.history.drift import find_drift
from auf_bench.advice.history.imputation import imputed, information_kept
from auf_bench.advice.history.structure import Structure, void_rows
from auf_bench.advice.history.weights import weighted
from auf_bench.advice.history.working import Working
from auf_bench.errors import InputError, listed
from auf_bench.numerics.seeds import rng_for
from auf_bench.problem.decisions import OK
from auf_bench.problem.task import Task
from auf_bench.tables.dataset import Dataset
from auf_bench.tables.dates import Dates
from auf_bench.tables.reader import Rows

NO_DRIFT = "none found"
# With fewer groups, even their most lopsided split comes by chance more than once in 20.
FEWEST_GROUPS = 6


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
    structure: Structure

    @classmethod
    def of(
        cls, task: Task, rows: Rows, seed: int, structure: Structure | None = None
    ) -> "Evidence":
        structure = structure or Structure.of(task, rows)
        findings: dict[str, str] = {}
        data, named, kept = _shuffled(task, rows, structure, findings)
        whole = len(data)
        blank = data.frame.isna()
        check_blanks(task, blank)
        check_ticks(data.frame.drop(columns=list(task.outcomes)))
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
        return cls(task, data, calendar, times, correlation, findings, used, warnings, structure)

    @cached_property
    def doubt(self) -> str:
        """OK, or why no row can be: an action that came with the group, in very few groups."""
        if (codes := self.data.groups) is None or len(np.unique(codes)) >= FEWEST_GROUPS:
            return OK
        for name in self.task.actions:
            recorded = self.data.frame[name].where(self.data.has([name]))
            if recorded.groupby(codes).nunique().max() < 2:
                return f"too few groups to tell the effect of {name} from their luck"
        return OK


def _is_date(rows: Rows, name: str) -> bool:
    return isinstance(rows.kinds[name], Dates)


def _shuffled(
    task: Task, rows: Rows, structure: Structure, findings: dict[str, str]
) -> tuple[Dataset, list[groups.Grouping], int]:
    """The rows that record anything, in canonical order; the groups that columns name; and how
    many rows of the table that is."""
    keys, frame = task.recording, rows.frame
    named, is_void = structure.groupings, void_rows(task, frame)
    kept, weights = np.flatnonzero(~is_void), np.ones(len(frame))
    if found := describe_blanks(frame[list(task.variables)], is_void):
        findings["Blanks"] = found
    if not len(kept):
        raise InputError("no row has an action or an outcome. Fill them in.")
    if keys.weight:
        kept, weights, findings["Weights"] = weighted(task, rows, kept, structure.is_counts)
    labels = pd.DataFrame(
        {f"\0{i}": grouping.codes for i, grouping in enumerate(named)}, frame.index
    )
    time = frame[keys.time].to_numpy(dtype=float) if keys.time else None
    columns = frame[list(task.variables)].join(labels)
    data = Dataset(columns, weights, time=time, origin=np.arange(len(frame))).take(kept).shuffled()
    named = [
        replace(g, codes=data.frame[name].to_numpy()) for g, name in zip(named, labels, strict=True)
    ]
    return replace(data, frame=data.frame[list(task.variables)]), named, len(np.unique(kept))


def _checked(task: Task, data: Dataset, cut: str) -> list[str]:
    """Warnings about the rows that are used. A refusal says why they are not all, if `cut`."""
    try:
        if data.recorded is not None:
            check_blanks(task, ~data.recorded)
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
