"""Categories, and which spellings of one belong together."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.errors import InputError
from auf_bench.problem.goal import Level
from auf_bench.tables.cells import NOTHING, UNKNOWN, Cells, fold, visible

_TRUTH = dict.fromkeys(["1", "true", "yes", "y", "t", "wahr", "ja", "vrai", "oui"], "1")
_TRUTH |= dict.fromkeys(["0", "false", "no", "n", "f", "falsch", "nein", "faux", "non"], "0")
_FULL_STOP = re.compile(r"(?<=[^\W\d])\.$")
_NUMBER = re.compile(r"[-+]?[0-9]{1,15}([.,][0-9]+)?")
_WHOLE = re.compile(r"[-+]?[0-9]+([.,]00?)?")
# How often chance alone may tell apart the spellings of a column that has only slips of typing.
_ALARM = 1e-3


def spelling(level: Level) -> str:
    return visible(level) if isinstance(level, str) else repr(float(level) + 0).removesuffix(".0")


def key_of(level: Level) -> str:
    """What spellings that may be one category share: North and NORTH, or 7, 07 and 7.0."""
    key = _FULL_STOP.sub("", fold(spelling(level)))
    return spelling(float(key.replace(",", "."))) if _NUMBER.fullmatch(key) else key


def _is_yes_no(keys: Collection[str]) -> bool:
    """Y and N beside T or F are codes, as one column does not abbreviate in two ways."""
    found = set(keys) - UNKNOWN - NOTHING
    return bool(found) and found <= _TRUTH.keys() and not (found & {*"yn"} and found & {*"tf"})


def _is_code(key: str) -> bool:
    """Whether letter case could carry meaning, as in Co and CO. In a word it does not."""
    is_word = any(len(set(word)) > 2 for word in re.findall(r"\b[^\W\d]+\b", key.replace("_", " ")))
    return key != key.upper() and not is_word and key not in {"no", "ok", *UNKNOWN}


@dataclass(frozen=True)
class Spellings:
    """A column's distinct cells, the most common first, and each row's place among them."""

    texts: list[str]  # "" for a blank
    rows: Array

    @classmethod
    def of(cls, cells: Cells, codes: Iterable[str] = ()) -> "Spellings":
        encoded = cells.text.dictionary_encode()
        stored, numbers = pd.factorize(cells.numbers)
        written = list(map(spelling, [*numbers.tolist(), *encoded.dictionary.to_pylist()]))
        blanks = set(map(key_of, codes))
        texts = ["" if t == "#N/A" or (blanks and key_of(t) in blanks) else t for t in written]
        places, distinct = pd.factorize(np.array(texts, dtype=object))
        rows = places[np.where(stored >= 0, stored, np.asarray(encoded.indices) + len(numbers))]
        counts = np.bincount(rows, minlength=len(distinct))
        order = np.argsort(-counts, kind="stable")
        return cls(distinct[order[: np.count_nonzero(counts)]].tolist(), np.argsort(order)[rows])

    def answers(self) -> Array | None:
        """Yes and no as 1 and 0, or None if the column holds anything else."""
        keys = list(map(key_of, self.texts))
        truth = np.array([float(_TRUTH.get(key, "nan")) for key in keys])
        return truth[self.rows] if _is_yes_no(keys) else None

    def known(self, named: Collection[str], is_outcome: bool) -> dict[str, str]:
        """Each text's key, less the blanks. NA may be a region, but not an answer or an outcome."""
        keys = {text: key_of(text) for text in self.texts if text}
        real = set(keys.values()) - UNKNOWN - NOTHING
        is_closed = is_outcome or _is_yes_no(real) or all(map(_NUMBER.fullmatch, real))
        blanks = UNKNOWN if is_closed else set()
        # A dash is the other answer beside + or a lone value, and "none" is often a result.
        if is_closed and "+" not in real and len({_TRUTH.get(key, key) for key in real}) > 1:
            blanks = UNKNOWN | (NOTHING if _is_yes_no(real) else NOTHING - {"none"})
        return {text: key for text, key in keys.items() if key in named or key not in blanks}


@dataclass(frozen=True)
class Levels:
    """The categories of a variable, each in the one spelling that methods see."""

    labels: dict[str, Level]  # by each spelling in the history
    similar: dict[str, Level]  # by key, where a new spelling can safely be taken for a known one
    is_yes_no: bool

    @classmethod
    def fit(
        cls, found: Spellings, named: Collection[Level], outcomes: pd.DataFrame | None, exact: bool
    ) -> "Levels":
        """Levels that the task names take its spelling, and others their most common one.

        `outcomes` has the rows' outcomes as numbers, and is None if this column is one itself.
        """
        keys = found.known(set(map(key_of, named)), outcomes is None)
        truth = _TRUTH if _is_yes_no(keys.values()) and not exact else {}
        groups, stated = dict[str, list[str]](), dict[str, dict[str, str]]()
        for text, key in keys.items():
            groups.setdefault(truth.get(key, key), []).append(text)
        for level in named:
            own = stated.setdefault(truth.get(key := key_of(level), key), {})
            own[spelling(level)] = level if isinstance(level, str) else spelling(level)
        apart = {key for key in groups if len(stated.get(key, ())) > 1 or exact}
        is_coded = all(map(_NUMBER.fullmatch, groups)) and str not in map(type, named)
        # Where the task compares the column with numbers, 1.10 is 1.1.
        apart = set() if is_coded and named else _told_apart(groups, apart, found, outcomes)
        as_numbers = is_coded and not apart and bool(named or not truth)
        labels: dict[str, Level] = {}
        for key, text in ((key, text) for key, texts in groups.items() for text in texts):
            own = stated.get(key, {})
            label = own.get(text, text) if key in apart else [*own.values(), *groups[key]][0]
            labels[text] = float(key) if as_numbers else label
        # Where codes differ in letter case, as c1ccccc1 and CCO do, it is part of the code.
        styles = {texts[0].isupper() for key, texts in groups.items() if _is_code(key)}
        strict = {key for key in groups if _is_code(key) and (apart or len(styles) > 1)}
        strict |= {k for k in groups if _NUMBER.fullmatch(k) and "." in k and not as_numbers}
        similar = {key: labels[groups[key][0]] for key in groups.keys() - apart - strict}
        return cls(labels, similar, bool(truth))

    def read(self, found: Spellings) -> "tuple[pd.Series, Array, list[str]]":
        """Each row's level, missing if blank or unseen; the unseen rows; and what was merged."""
        labels = {text: self._label(text, found) for text in found.texts}
        first: dict[Level | None, str] = {v: t for t, v in reversed(self.labels.items())}
        merged = [f"{t!r} as {first[v]!r}" for t, v in labels.items() if first.get(v, t) != t]
        is_text = any(isinstance(label, str) for label in first)
        column = pd.Series(list(labels.values()), dtype="str" if is_text else float)
        unseen = column.isna().to_numpy() & np.array(list(labels), dtype=object).astype(bool)
        return column.take(found.rows).reset_index(drop=True), unseen[found.rows], merged

    def _label(self, text: str, found: Spellings) -> Level | None:
        if text in self.labels:
            return self.labels[text]
        if self.is_yes_no and _is_yes_no([key_of(text), *map(key_of, self.labels)]):
            return self.similar.get(_TRUTH.get(key_of(text), ""))
        is_decimal = _NUMBER.fullmatch(text) and not _WHOLE.fullmatch(text)
        is_beside_twin = is_decimal and text != key_of(text) and key_of(text) in found.texts
        return None if is_beside_twin else self.similar.get(key_of(text))


def _told_apart(
    groups: dict[str, list[str]], stated: set[str], found: Spellings, outcomes: pd.DataFrame | None
) -> set[str]:
    """The keys whose spellings are different categories. Unclear ones are refused."""
    several = {key: texts for key, texts in groups.items() if len(texts) > 1 and key not in stated}
    differ = {k for k in several if _p_value(several[k], found, outcomes) * len(several) < _ALARM}
    numbers = {key for key, texts in several.items() if all(map(_NUMBER.fullmatch, texts))}
    decimals = {key for key in numbers if not all(map(_WHOLE.fullmatch, several[key]))}
    codes = {k for k in several if _is_code(k) and len({t.rstrip(".") for t in several[k]}) > 1}
    written = (text for key, texts in groups.items() if _is_code(key) for text in texts)
    has_inner_case = any(text not in (text.lower(), text.upper(), text.title()) for text in written)
    case_matters = has_inner_case or codes & differ or any(map(_is_code, stated))
    for key, (one, other, *_) in several.items():
        # Two or more categories in mixed case show careless typing. One code shows nothing.
        is_lone_code = key in codes and not case_matters and len(several.keys() - numbers) == 1
        if is_lone_code or key in differ - codes - numbers:
            why = "only letter case parts them" if is_lone_code else "their rows' outcomes differ"
            raise InputError(f"{one!r} and {other!r} could be one category or two: {why}.")
    return stated | decimals | (numbers & differ) | (codes if case_matters else set())


def _p_value(texts: list[str], found: Spellings, outcomes: pd.DataFrame | None) -> float:
    """Of Kruskal and Wallis's test that these spellings share their outcomes, after Bonferroni."""
    from scipy.stats import kruskal

    rows, least = np.isin(found.rows, [found.texts.index(text) for text in texts]), 1.0
    columns = [] if outcomes is None else [column[rows] for _, column in outcomes.items()]
    for outcome in columns:
        samples = [part.dropna() for _, part in outcome.groupby(found.rows[rows]) if part.count()]
        if len(samples) > 1 and outcome.nunique() > 1:
            least = min(least, kruskal(*samples).pvalue * len(columns))
    return least
