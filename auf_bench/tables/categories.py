"""Categories, matched across files and the task whatever their letter case and spacing."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.problem.goal import Level
from auf_bench.tables.cells import Cells, fold
from auf_bench.tables.numbers import NOT_AVAILABLE
from auf_bench.tables.writer import unescape_cell

TRUTH = dict.fromkeys(["1", "true", "yes", "y", "t", "wahr", "ja", "vrai", "oui"], "1")
TRUTH |= dict.fromkeys(["0", "false", "no", "n", "f", "falsch", "nein", "faux", "non"], "0")

_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")
_CODE = re.compile(r"[-+]?[0-9]{1,15}([.,][0-9]+)?")


def key_of(level: Level) -> str:
    """What the spellings of one category share. The codes 7, 07 and 7.0 are one."""
    if isinstance(level, str):
        key = _FULL_STOP.sub("", fold(unescape_cell(level)))
        if not _CODE.fullmatch(key):
            return key
        level = float(key.replace(",", "."))
    return "" if np.isnan(level) else f"{level + 0.0:.16g}"


@dataclass(frozen=True)
class Spellings:
    """A column's distinct cells, the most common first, and each row's place among them."""

    written: list[Level]
    keys: list[str]  # "" for a blank
    rows: Array

    @classmethod
    def of(cls, cells: Cells, codes: Iterable[str] = ()) -> "Spellings":
        encoded = cells.text.dictionary_encode()
        stored, numbers = pd.factorize(cells.numbers)
        written = [*numbers.tolist(), *map(unescape_cell, encoded.dictionary.to_pylist())]
        rows = np.where(stored >= 0, stored, np.asarray(encoded.indices) + len(numbers))
        counts = np.bincount(rows, minlength=len(written))
        order = np.argsort(-counts, kind="stable")
        written = [written[i] for i in order[: np.count_nonzero(counts)]]
        blanks = {"#n/a", *map(key_of, codes)}
        keys = ["" if key in blanks else key for key in map(key_of, written)]
        return cls(written, keys, np.argsort(order)[rows])

    @property
    def present(self) -> set[str]:
        """The keys other than a blank and the words for one."""
        return set(self.keys) - NOT_AVAILABLE - {""}

    @property
    def is_yes_no(self) -> bool:
        return bool(self.present) and self.present <= TRUTH.keys()

    @property
    def is_coded(self) -> bool:
        return all(_CODE.fullmatch(key) for key in self.present)


@dataclass(frozen=True)
class Levels:
    """The categories of a variable by key, each in the one spelling that methods see."""

    labels: dict[str, Level]
    is_yes_no: bool

    @classmethod
    def fit(cls, found: Spellings, named: Collection[Level], is_outcome: bool) -> "Levels":
        """Levels that the task names take its spelling, and others their most common one."""
        empty = cls({}, found.is_yes_no)
        spelled = {empty.key(key_of(level)): level for level in named}
        as_numbers = not any(isinstance(level, str) for level in named) and (
            found.is_coded or (found.is_yes_no and bool(named))
        )
        # NA is a category like any other, but not an answer to yes or no, or a known outcome.
        is_closed = is_outcome or found.is_yes_no or found.is_coded
        labels: dict[str, Level] = {}
        for written, key in zip(found.written, map(empty.key, found.keys), strict=True):
            if key in spelled:
                labels[key] = spelled[key] if as_numbers else _as_text(spelled[key])
            elif key and not (is_closed and key in NOT_AVAILABLE):
                labels.setdefault(key, float(key) if as_numbers else _as_text(written))
        return cls(labels, found.is_yes_no)

    def key(self, key: str) -> str:
        return TRUTH.get(key, key) if self.is_yes_no else key

    def read(self, found: Spellings) -> "tuple[pd.Series, Array]":
        """Each row's level, missing where it is blank or unseen; and which rows are unseen."""
        labels = [self.labels.get(self.key(key)) for key in found.keys]
        unseen = [
            label is None and key != "" for label, key in zip(labels, found.keys, strict=True)
        ]
        is_text = any(isinstance(label, str) for label in self.labels.values())
        distinct = pd.Series(labels, dtype="str" if is_text else float)
        column = distinct.take(found.rows).reset_index(drop=True)
        return column, np.array(unseen, dtype=bool)[found.rows]


def _as_text(level: Level) -> str:
    return level if isinstance(level, str) else key_of(level)
