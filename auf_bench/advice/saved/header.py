"""Format 1's `auf-bench.json`, which every later release has to read: what a fit starts from.

Its keys are spelt out here, apart from the classes that they fill, so that those may change.
"""

from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import Field

from auf_bench.advice.history.groups import Grouping
from auf_bench.advice.history.structure import Structure
from auf_bench.models.plain import Plain
from auf_bench.tables.categories import Levels
from auf_bench.tables.cells import Reading, Table
from auf_bench.tables.columns import ColumnReader, Unit
from auf_bench.tables.dates import Dates
from auf_bench.tables.reader import Rows


class _Number(Plain):
    kind: Literal["number"] = "number"
    percent: bool
    per: float
    currency: str


class _Category(Plain):
    kind: Literal["category"] = "category"
    labels: dict[str, float | str]
    similar: dict[str, float | str]
    is_yes_no: bool


class _Date(Plain):
    kind: Literal["date"] = "date"
    order: str | None


_Column = _Number | _Category | _Date
_KINDS: dict[type[_Column], Any] = {_Number: Unit, _Category: Levels, _Date: Dates}


class _Grouping(Plain):
    source: str
    is_named: bool


class SavedHistory(Plain):
    """The stored table has the `columns`, and then a column of numbers for each grouping."""

    source: str
    encoding: str | None
    notes: list[str]
    columns: dict[str, Annotated[_Column, Field(discriminator="kind")]]
    groupings: list[_Grouping]
    is_counts: bool

    @classmethod
    def of(cls, rows: Rows, structure: Structure) -> "tuple[SavedHistory, pd.DataFrame]":
        groupings = structure.groupings
        described = cls(
            source=rows.source,
            encoding=rows.encoding,
            notes=list(rows.notes),
            columns={name: _column(kind) for name, kind in rows.kinds.items()},
            groupings=[_Grouping(source=g.source, is_named=g.is_named) for g in groupings],
            is_counts=structure.is_counts,
        )
        codes = {f"`group {i + 1}`": grouping.codes for i, grouping in enumerate(groupings)}
        return described, rows.frame[list(rows.kinds)].assign(**codes)

    def restored(self, table: pd.DataFrame, reading: Reading) -> tuple[Rows, Structure]:
        frame, codes = table[list(self.columns)], table.iloc[:, len(self.columns) :]
        kinds = {
            name: _KINDS[type(column)](**column.model_dump(exclude={"kind"}))
            for name, column in self.columns.items()
        }
        reader = ColumnReader(Table(self.source, frame), list(kinds), reading)
        groupings = [
            Grouping(codes[name].to_numpy(), grouping.source, grouping.is_named)
            for name, grouping in zip(codes, self.groupings, strict=True)
        ]
        rows = Rows(self.source, frame, 0, kinds, tuple(self.notes), reader, self.encoding)
        return rows, Structure(groupings, self.is_counts)


def _column(kind: Unit | Levels | Dates) -> _Column:
    form = next(form for form, own in _KINDS.items() if isinstance(kind, own))
    return form(**{key: getattr(kind, key) for key in form.model_fields if key != "kind"})


class SavedTask(Plain):
    """The task file's `keys`, with the graph that they or its graph file or equations came to."""

    keys: dict[str, Any]
    parents: dict[str, list[str]]
    blocks: list[list[str]]
    text: list[str]


class ModelHeader(Plain):
    """`code` is the fingerprint of the code that can read the fitted state, if there is one."""

    format_version: int
    release: str
    code: str | None
    method: str
    params: dict[str, Any]
    seed: int
    reading: dict[str, str | list[str] | None]
    task: SavedTask
    history: SavedHistory
