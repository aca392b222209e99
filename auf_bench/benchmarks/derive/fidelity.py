"""How closely generated rows follow a real table, judged from the table's aggregates alone."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from auf_bench.arrays import Array
from auf_bench.benchmarks.derive.quantiles import decimals_of
from auf_bench.models.plain import Plain
from auf_bench.problem.goal import Level
from auf_bench.problem.graph import Dag, ancestors
from auf_bench.problem.task import Task

# The largest gaps at which a generator still counts as faithful.
LIMITS = {"distance": 0.05, "correlation": 0.15, "goal": 0.025}

# What chance alone seldom exceeds, times the square root of the rows, and what to say beyond it.
# The three are about the 1% points of the KS statistic, of the worst of a few rank correlations
# (standard error 1), and of a share near a half (standard error 0.5).
_DOUBTS = {
    "distance": (
        1.6,
        "generated {variable} is at a distance of {gap:.3f} from the real one. Its mechanism or an "
        "earlier one may have the wrong form, the graph may lack an edge between its parents, or "
        "the table may repeat near-identical rows.",
    ),
    "correlation": (
        3.0,
        "the rank correlation of {variable} and {other} is off by {gap:.3f}. {cause}",
    ),
    "goal": (
        1.3,
        "the goal rate is off by {gap:.3f}. The mechanism of an outcome or of one of its causes "
        "may have the wrong form, or the graph may lack an edge among the outcomes.",
    ),
}
# What can put a correlation off, by how the graph relates the two variables.
_UNRELATED = "The graph makes them independent, so it probably lacks an edge."
_ADJACENT = (
    "The graph has an edge between them, so a mechanism may have the wrong form, or an edge may "
    "be missing elsewhere."
)
_INDIRECT = "A mechanism that links them may have the wrong form, or the graph may lack an edge."
_QUANTILES = 250
_COLUMNS = ["measure", "variable", "other", "low", "high", "real", "generated", "gap"]


class Spread(Plain):
    """A number: the shares of rows `below` and `up_to` each point, and a histogram."""

    points: list[float]
    below: list[float]
    up_to: list[float]
    edges: list[float]
    shares: list[float]

    @classmethod
    def of(cls, values: Array) -> "Spread":
        values = np.sort(values)
        places = (np.arange(_QUANTILES) + 0.5) / _QUANTILES * len(values)
        points = np.unique(values[places.astype(int)])
        below, up_to = _cumulative(values, points).round(6).tolist()
        edges = _edges(values)
        shares = _histogram(values, edges).round(6).tolist()
        return cls(
            points=points.tolist(), below=below, up_to=up_to, edges=edges.tolist(), shares=shares
        )


class Shares(Plain):
    """A category: the share of rows at each level."""

    levels: list[float] | list[str]
    shares: list[float]


class Aggregates(Plain):
    """All that is needed of a table. `correlations` are Spearman's, for each pair of numbers."""

    rows: int
    goal_rate: float
    numbers: dict[str, Spread]
    categories: dict[str, Shares]
    correlations: list[float]

    @classmethod
    def of(cls, task: Task, rows: pd.DataFrame, discrete: Collection[str]) -> "Aggregates":
        numbers = [name for name in task.variables if name not in discrete]
        counts = {name: rows[name].value_counts(normalize=True).sort_index() for name in discrete}
        return cls(
            rows=len(rows),
            goal_rate=_goal_rate(task, rows),
            numbers={name: Spread.of(rows[name].to_numpy(dtype=float)) for name in numbers},
            categories={
                name: Shares(levels=shares.index.tolist(), shares=shares.round(6).tolist())
                for name, shares in counts.items()
            },
            correlations=_rank_correlations(rows[numbers]).round(6).tolist(),
        )


@dataclass(frozen=True)
class Fidelity:
    """Real beside generated, as rows with a `measure`: distance, correlation, goal, bin or level.

    A distance is Kolmogorov and Smirnov's for a number, and total variation for a category.
    """

    rows: pd.DataFrame

    @classmethod
    def of(cls, real: Aggregates, task: Task, sample: pd.DataFrame) -> "Fidelity":
        records = [_pair("goal", real.goal_rate, _goal_rate(task, sample))] if task.goal else []
        for name, spread in real.numbers.items():
            records += _number_rows(name, spread, np.sort(sample[name].to_numpy()))
        for name, shares in real.categories.items():
            records += _category_rows(name, shares, sample[name])
        generated = _rank_correlations(sample[list(real.numbers)])
        pairs = zip(combinations(real.numbers, 2), real.correlations, generated, strict=True)
        records += [_pair("correlation", *rhos, variable=a, other=b) for (a, b), *rhos in pairs]
        return cls(pd.DataFrame(records, columns=_COLUMNS))

    def select(self, measure: str) -> pd.DataFrame:
        return self.rows[self.rows["measure"] == measure]

    def worst(self, measure: str) -> pd.DataFrame:
        """The rows of a measure, largest gap first."""
        return self.select(measure).sort_values("gap", ascending=False, kind="stable")

    def doubts(self, table_rows: int, parents: Dag) -> Iterator[str]:
        """The worst gap of each measure, if it is over its limit and more than chance gives."""
        for measure, (in_errors, doubt) in _DOUBTS.items():
            for row in self.worst(measure).head(1).to_dict("records"):
                if row["gap"] > max(LIMITS[measure], in_errors / np.sqrt(table_rows)):
                    fields = {str(key): value for key, value in row.items()}
                    if measure == "correlation":
                        fields["cause"] = _cause(row["variable"], row["other"], parents)
                    yield doubt.format(**fields)
        if (self.select("goal")["real"] == 0).any():
            yield "no row of the table meets the goal. Check its thresholds and units."


def _cause(a: str, b: str, parents: Dag) -> str:
    if a in parents[b] or b in parents[a]:
        return _ADJACENT
    shared = {a, *ancestors(parents, [a])} & {b, *ancestors(parents, [b])}
    return _INDIRECT if shared else _UNRELATED


def _pair(measure: str, real: float, generated: float, **labels: Any) -> dict[str, Any]:
    gap = abs(real - generated)
    return {"measure": measure, "real": real, "generated": generated, "gap": gap, **labels}


def _number_rows(name: str, real: Spread, ordered: Array) -> Iterator[dict[str, Any]]:
    gaps = _cumulative(ordered, np.array(real.points)) - [real.below, real.up_to]
    yield {"measure": "distance", "variable": name, "other": "KS", "gap": np.abs(gaps).max()}
    generated = _histogram(ordered, np.array(real.edges))
    for low, high, *shares in zip(real.edges, real.edges[1:], real.shares, generated, strict=False):
        yield _pair("bin", *shares, variable=name, low=low, high=high)


def _category_rows(name: str, real: Shares, column: "pd.Series") -> Iterator[dict[str, Any]]:
    generated = column.value_counts(normalize=True).reindex(real.levels, fill_value=0).to_numpy()
    distance = np.abs(generated - real.shares).sum() / 2
    yield {"measure": "distance", "variable": name, "other": "TV", "gap": distance}
    for index, share in enumerate(real.shares):
        label = _label(real.levels[index])
        yield _pair("level", share, generated[index], variable=name, other=label)


def _label(level: Level) -> str:
    return level if isinstance(level, str) else f"{level:.15g}"


def _goal_rate(task: Task, rows: pd.DataFrame) -> float:
    return float(task.goal.holds({name: rows[name].to_numpy() for name in task.goal.names}).mean())


def _rank_correlations(numbers: pd.DataFrame) -> Array:
    matrix = numbers.rank().corr().fillna(0).to_numpy()
    return np.asarray(matrix[np.triu_indices(len(matrix), 1)])


def _cumulative(ordered: Array, points: Array) -> Array:
    counts = [ordered.searchsorted(points, "left"), ordered.searchsorted(points, "right")]
    return np.array(counts) / len(ordered)


def _histogram(ordered: Array, edges: Array) -> Array:
    return np.asarray(np.diff(ordered.searchsorted(edges)) / len(ordered))


def _edges(ordered: Array) -> Array:
    """Even bins over the central 99%. Each holds as many recordable values as the next."""
    low, high = np.quantile(ordered, [0.005, 0.995], method="nearest")
    if low == high:
        low, high = ordered[0], ordered[-1]
    width = (high - low) / np.clip(np.sqrt(len(ordered)), 6, 24)
    decimals = decimals_of(ordered)
    unit = width / 1000 if decimals is None else 10.0**-decimals
    width = np.ceil(width / unit) * unit
    return np.asarray(low - unit / 2 + width * np.arange((high - low + unit / 2) // width + 2))
