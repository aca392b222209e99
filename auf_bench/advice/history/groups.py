"""Which rows share their luck: as the task says, or as the table shows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.advice.history.working import Working
from auf_bench.arrays import Array
from auf_bench.errors import listed
from auf_bench.problem.task import Task
from auf_bench.tables.reader import Rows

# Fewer values than this are levels that someone chose, and each one's mean is its effect. So is a
# value that a tenth of all rows have.
_FEWEST_VALUES, _CHOSEN_SHARE = 12, 0.1
# Rows that would have differed by chance, and did not: e^-10 is no accident.
_LEAST_AGREEMENTS = 10
_PROBE_ROWS = 2000
_CLEAR = 1.645  # standard errors: a one-sided test at 5%


@dataclass(frozen=True)
class Grouping:
    """A group number for each row. Unless a column names them, the residuals have to show them."""

    codes: Array
    source: str
    is_named: bool = True

    def describe(self, correlation: float) -> str:
        blank = self.codes < 0
        alone = f", and rows in none ({blank.sum():,})" * bool(blank.any())
        return (
            f"{len(np.unique(self.codes[~blank])):,} {self.source}{alone}; the rows of one share "
            f"{correlation:.0%} of their unexplained variation"
        )


def declared(task: Task, rows: Rows) -> Grouping:
    labels = np.column_stack([rows.labels(name) for name in task.recording.group])
    codes = np.unique(labels, axis=0, return_inverse=True)[1].ravel()
    codes = np.where((labels < 0).any(axis=1), -1, codes)
    return Grouping(codes, f"by {listed(task.recording.group)}")


def named_in_table(task: Task, rows: Rows) -> Iterator[Grouping]:
    """Each unused column within which an action never varies, unless it only recodes the action."""
    table, keys = rows.reader.table, task.recording
    used = {table.position(str(name)) for name in rows.frame}
    actions = {name: pd.factorize(rows.frame[name])[0] for name in task.actions}
    for position, header in enumerate(table.header):
        if position in used or header in keys.group or table.header.count(header) > 1:
            continue
        cells = table.frame.iloc[:_PROBE_ROWS, position]
        probe = pd.factorize(cells.map(repr).where(cells.notna() & (cells.map(str) != "")))[0]
        if not (names := [n for n, v in actions.items() if _is_fixed(v[:_PROBE_ROWS], probe)]):
            continue
        codes = rows.labels(header)
        for name in names:
            values = actions[name]
            is_finer = codes.max() > values.max() or values.max() >= _FEWEST_VALUES
            if (
                is_finer
                and _is_fixed(values, codes)
                and _agreements(values, codes) >= _LEAST_AGREEMENTS
            ):
                yield Grouping(codes, f"by {header}, within which {name} never varies")
                break


def tied(task: Task, frame: pd.DataFrame) -> Iterator[Grouping]:
    """Rows that share an exact value of a continuous action, and rows that are copies."""
    dials = [
        n
        for n in task.actions
        if n not in task.categorical and frame[n].nunique() >= _FEWEST_VALUES
    ]
    for names in [dials] * (len(dials) > 1) + [[name] for name in dials]:
        codes = _numbered(frame, names)
        counts = np.bincount(codes + 1)
        codes = np.where(counts[codes + 1] > _CHOSEN_SHARE * len(codes), -1, codes)
        # The heaps at the ends of a range that was cut off are no groups.
        is_end = frame[names].eq(frame[names].min()) | frame[names].eq(frame[names].max())
        if pd.Series(codes[(codes >= 0) & ~is_end.all(axis=1)]).duplicated().any():
            yield Grouping(codes, f"by the exact value of {listed(names)}", is_named=False)
    inputs = [name for name in task.variables if name not in task.outcomes]
    cases, outcomes = _numbered(frame, inputs), _numbered(frame, list(task.outcomes))
    is_copied = _is_fixed(outcomes, cases) and _agreements(outcomes, cases) >= _LEAST_AGREEMENTS
    if is_copied and cases.max() >= 2 * _FEWEST_VALUES:
        yield Grouping(cases, "sets of copies")


def most_shared(candidates: list[Grouping], working: Working) -> Grouping | None:
    """Of the groupings that the residuals bear out, the named one of the largest design effect, or
    else the one that shares most. Failing both, a named one still stands."""
    found = [(working.sharing(alone_where_blank(g.codes)), g) for g in candidates]
    clear = [(sharing, g) for sharing, g in found if sharing.clearness > _CLEAR]
    if named := [pair for pair in clear if pair[1].is_named]:
        return max(named, key=lambda pair: pair[0].effect)[1]
    if clear:
        return max(clear, key=lambda pair: pair[0].correlation)[1]
    return next((grouping for grouping in candidates if grouping.is_named), None)


def alone_where_blank(codes: Array) -> Array:
    """A row with no group is a group of its own."""
    return np.where(codes < 0, codes.max() + 1 + np.arange(len(codes)), codes)


def _numbered(frame: pd.DataFrame, names: list[str]) -> Array:
    """A number for each combination of values, and -1 where one is blank."""
    return frame.groupby(names).ngroup().fillna(-1).to_numpy(dtype=int)


def _is_fixed(values: Array, codes: Array) -> bool:
    known = (values >= 0) & (codes >= 0)
    pairs = codes[known].astype(np.int64) * (values.max() + 1) + values[known]
    return len(pd.unique(pairs)) == len(pd.unique(codes[known]))


def _agreements(values: Array, codes: Array) -> float:
    """How many rows would differ from an earlier one of their group, if values were random."""
    known = (values >= 0) & (codes >= 0)
    shares = np.bincount(values[known]) / max(known.sum(), 1)
    return float((known.sum() - len(pd.unique(codes[known]))) * (1 - shares @ shares))
