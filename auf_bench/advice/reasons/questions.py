"""What a short rule may ask about a case, and a path of answers in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from auf_bench.advice.reasons.judge import Judge
from auf_bench.advice.reasons.words import joined, level
from auf_bench.arrays import Array
from auf_bench.problem.goal import Level

_PER_VARIABLE = 15


@dataclass(frozen=True)
class Question:
    """Whether a variable is one of `levels` or, without those, at most `limit`. A blank is not."""

    name: str
    levels: frozenset[Level] = frozenset()
    limit: float = np.inf

    def holds(self, contexts: pd.DataFrame) -> Array:
        column = contexts[self.name]
        return (column.isin(self.levels) if self.levels else column <= self.limit).to_numpy()


def questions(judge: Judge, column: "pd.Series", values: Array) -> Iterator[Question]:
    """Round quantiles of a number. Categories alone, and in groups that favour like choices."""
    name = str(column.name)
    if not judge.is_category(name):
        if len(known := column.dropna().to_numpy()):
            shares = np.arange(1, _PER_VARIABLE + 1) / (_PER_VARIABLE + 1)
            digits = 1 - int(np.floor(np.log10(known.std() or 1)))
            limits = np.quantile(known, shares, method="lower")
            limits = limits.round(min(digits, 0) if judge.is_date(name) else digits)
            yield from (Question(name, limit=limit) for limit in np.unique(limits).tolist())
        return
    common = column.value_counts().index.tolist()
    yield from (Question(name, frozenset([value])) for value in common[:_PER_VARIABLE])
    if len(common) > 3:
        means = (
            pd.DataFrame(values - values.mean(axis=1, keepdims=True)).groupby(column.array).mean()
        )
        centred = (means - means.mean()).to_numpy()
        order = means.index[np.argsort(np.linalg.svd(centred, full_matrices=False)[0][:, 0])]
        for size in np.unique(np.linspace(2, len(order) - 2, _PER_VARIABLE).astype(int)):
            yield Question(name, frozenset(order[:size]))


def in_words(judge: Judge, path: Iterable[tuple[Question, bool]], rows: pd.DataFrame) -> str:
    """One phrase for each variable. `rows` are those that take this path."""
    path = list(path)
    names, phrases = [question.name for question, _ in path], []
    path.sort(key=lambda answer: names.index(answer[0].name))
    for name, answers in groupby(path, lambda answer: answer[0].name):
        phrase = (_levels if judge.is_category(name) else _range)(judge, name, list(answers))
        phrases.append(f"{name} is {phrase}" + " (or blank)" * bool(rows[name].isna().any()))
    return ", and ".join(phrases) or "always"


def _levels(judge: Judge, name: str, answers: list[tuple[Question, bool]]) -> str:
    known = sorted(judge.past[name].unique())
    inside = [v for v in known if all((v in asked.levels) == holds for asked, holds in answers)]
    outside = [v for v in known if v not in inside]
    is_negated = len(inside) > max(len(outside), 3)
    said = [level(value, 15) for value in (outside if is_negated else inside)]
    return "not " * is_negated + joined(said, "or", len(said))


def _range(judge: Judge, name: str, answers: list[tuple[Question, bool]]) -> str:
    above, below = ([q.limit for q, holds in answers if holds == side] for side in (False, True))
    ends = [("over", max(above))] if above else []
    ends += [("at most", min(below))] if below else []
    if judge.is_date(name):
        forms = {"over": "after {}", "at most": "{} or earlier"}
        return " and ".join(forms[e].format(pd.to_datetime(v, unit="D").date()) for e, v in ends)
    return " and ".join(f"{end} {value:z,.15g}" for end, value in ends)
