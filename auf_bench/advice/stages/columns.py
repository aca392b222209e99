"""The columns that one stage asks of new rows, and the names that they have within a round."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError, listed
from auf_bench.problem.choices import by_altered_set, without_baselines
from auf_bench.problem.rounds import in_round, position
from auf_bench.problem.task import Task
from auf_bench.tables.cells import Reading, Table, name_key
from auf_bench.tables.new_rows import NewRows, typed_like
from auf_bench.tables.reader import Rows


def _set_column(action: str) -> str:
    return f"{action} (as set)"


@dataclass(frozen=True)
class StageColumns:
    """`number` counts the stages of all rounds. A task without stages has the one.

    Within, new rows have the names of one round. An earlier action is blank where it was left
    alone, unless it is watched: then it holds what was seen, and a second column what was set.
    The goal's variables of finished rounds keep their written names.
    """

    task: Task
    number: int

    def __post_init__(self) -> None:
        if isinstance(self.number, bool) or not isinstance(self.number, Integral):
            raise InputError(f"the stage must be a whole number, got {self.number!r}.")
        if not 1 <= self.number <= self.count:
            has = f"stages 1 to {self.count}" if self.count > 1 else "one stage"
            raise InputError(f"there is no stage {self.number}: the task has {has}.")

    @property
    def count(self) -> int:
        return len(self.task.stages) * (self.task.rounds or 1)

    @property
    def stage(self) -> int:
        """Its number within the round."""
        return position(self.task, self.number)[1]

    def written(self, name: str) -> str:
        """What a variable of this round is called in the user's table."""
        return in_round(name, position(self.task, self.number)[0]) if self.task.rounds else name

    @property
    def watched(self) -> list[str]:
        return [name for name in self.task.done(self.stage) if name in self.task.seen(self.stage)]

    @cached_property
    def finished(self) -> dict[str, str]:
        """The columns of earlier rounds on which the episode is judged, with their variables."""
        earlier = range(1, position(self.task, self.number)[0])
        return {in_round(name, r): name for r in earlier for name in self.task.objective.names}

    def wanted(self, with_actions: bool = False) -> dict[str, str]:
        """Each column to read, with its variable."""
        task, stage = self.task, self.stage
        seen = {self._seen_column(name): name for name in task.seen(stage)}
        actions = (*task.done(stage), *(task.at(stage).actions if with_actions else ()))
        return self.finished | seen | {self.written(name): name for name in actions}

    def _seen_column(self, name: str) -> str:
        return self.written(name) + "_seen" * (name in self.watched)

    def read(self, history: Rows, table: Table, reading: Reading, with_actions: bool) -> NewRows:
        """Under their written names. What the first round starts from may keep its plain one."""
        wanted = self.wanted(with_actions)
        if not self.task.is_staged:
            return typed_like(history, table, list(wanted), reading)
        plain = {in_round(name, 1): name for name in self.task.context if self.task.rounds}
        found = {c: c if table.has(c) else plain.get(c, c) for c in wanted}
        if lacking := [column for column in wanted if not table.has(found[column])]:
            raise InputError(f"{table.source}: {self._lacking(lacking)}")
        aliases = {found[column]: name for column, name in wanted.items()}
        past = replace(
            history,
            frame=pd.DataFrame({c: history.frame[name] for c, name in aliases.items()}),
            kinds={column: history.kinds[name] for column, name in aliases.items()},
        )
        new = typed_like(past, table, list(aliases), _also_for(aliases, reading))
        frame = new.frame.assign(**{column: new.frame[own] for column, own in found.items()})
        unseen = {column: new.unseen[own] for column, own in found.items() if own in new.unseen}
        return replace(new, frame=frame, unseen=unseen)

    def _lacking(self, columns: list[str]) -> str:
        said = [
            f"stage {self.number} needs the column{'s' * (len(columns) > 1)} {listed(columns)}."
        ]
        if self.task.rounds:
            said.append("x@2 is x in round 2, and x@0 is x just before the first.")
        if set(map(self.written, self.task.done(self.stage))).intersection(columns):
            said.append("An earlier action holds what it was set to, or is blank if left alone.")
        for name in [n for n in self.watched if self._seen_column(n) in columns][:1]:
            said.append(
                f"{self.written(name)} holds only what was set, and {self._seen_column(name)} what "
                "was seen where it was left alone, since only that tells of its causes."
            )
        return " ".join(said)

    def within(self, new: NewRows) -> NewRows:
        """The rows that `read` gave, under the names of one round."""
        task, frame = self.task, new.frame
        names = {n: self.written(n) for n in (*task.done(self.stage), *task.at(self.stage).actions)}
        names |= {name: self._seen_column(name) for name in task.seen(self.stage)}
        names |= {_set_column(name): self.written(name) for name in self.watched}
        names = {own: c for own, c in names.items() if c in frame} | {c: c for c in self.finished}
        own = pd.DataFrame({name: frame[column] for name, column in names.items()}, frame.index)
        for name in self.watched:
            own[name] = own[name].fillna(own[_set_column(name)])
        unseen = {name: new.unseen[c] for name, c in names.items() if c in new.unseen}
        return replace(new, frame=own, unseen=unseen)

    def done(self, rows: pd.DataFrame) -> pd.DataFrame:
        """This round's earlier actions, as a policy returned them: blank at a baseline."""
        names = self.task.done(self.stage)
        columns = [_set_column(name) if name in self.watched else name for name in names]
        done = rows.reindex(columns=columns).set_axis(list(names), axis=1)
        for part in self.task.parts[: self.stage - 1]:
            if part.baselines:
                done[list(part.actions)] = without_baselines(part, rows, done[list(part.actions)])
        return done

    def unrolled(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        """What a staged policy is asked with. What no later round depends on is blank."""
        rows, task = rows.reset_index(drop=True), self.task.unrolled
        seen = {column: rows[column] for column in self.finished if column in rows}
        seen |= {self.written(name): rows[name] for name in self.task.seen(self.stage)}
        done = self.done(rows).rename(columns=self.written)
        return (
            pd.DataFrame(seen, rows.index).reindex(columns=list(task.seen(self.number))),
            done.reindex(columns=list(task.done(self.number))),
        )

    def faults(
        self, rows: pd.DataFrame, unseen: Mapping[str, Array]
    ) -> Iterator[tuple[Array, str]]:
        """The rows whose story so far is incomplete or cannot be, and why."""
        for column in (column for column in self.finished if column in rows):
            yield rows[column].isna().to_numpy(), f"{column} is blank"
        for name in (name for name in self.watched if _set_column(name) in rows):
            was_set = rows[_set_column(name)]
            if _set_column(name) in unseen:
                yield unseen[_set_column(name)], f"{name} is a category not in the history"
            differs = was_set.notna() & (was_set != rows[name])
            yield differs.to_numpy(), f"{name} was set to one value, and seen at another"
        done = self.done(rows)
        for part in self.task.parts[: self.stage - 1]:
            for altered, places in by_altered_set(part, done):
                if altered and altered not in part.allowed_sets:
                    is_odd = np.isin(np.arange(len(rows)), places)
                    yield is_odd, f"the task does not allow setting just {listed(altered)}"


def _also_for(aliases: dict[str, str], reading: Reading) -> Reading:
    """What was said of a variable's cells holds for each of its columns."""
    codes = [entry.partition("=") for entry in reading.missing]
    copies = [(column, name_key(name)) for column, name in aliases.items() if column != name]
    missing = [f"{c}={code}" for c, key in copies for of, _, code in codes if name_key(of) == key]
    exact = [column for column, key in copies if key in map(name_key, reading.exact)]
    return replace(reading, missing=(*reading.missing, *missing), exact=(*reading.exact, *exact))
